"""Pin the stored formats and the meaning of compiled code again, in tests/formats/.

usage: python ci/renew_formats.py

It refuses to change a pin unless that format's number has been raised. For a new IMAGE_VERSION it
also writes the committed image. Run it with the checkout installed as editable.
"""

import shutil
import sys
from pathlib import Path

from prelit.precompiling import precompile

FORMATS = Path(__file__).resolve().parents[1] / "tests/formats"


def write_committed_image() -> None:
    package = FORMATS / "committed_image/sample"
    shutil.rmtree(package / "__prelit__", ignore_errors=True)
    precompile(str(package), ["cpu:x86-64-v2", "cpu:aarch64"])


if __name__ == "__main__":
    sys.path.insert(0, str(FORMATS))
    import pins

    for name in pins.NUMBERS:
        observed = pins.observe(name)
        try:
            is_raised = pins.renew(pins.FOLDER / f"{name}.json", observed)
        except ValueError as refusal:
            sys.exit(str(refusal))
        if is_raised and name == "image":
            write_committed_image()
        print(f"{name}: {len(observed['items'])} pins for version {observed['version']}")
