"""Compile the launcher and the thread pool for Linux, and write them into their packages.

Run `python ci/shared_code.py` after changing either, with the checkout installed as editable; a
test checks that you did.
"""

import sys
from pathlib import Path

from prelit.runtime.loader import shipped_path
from prelit.runtime.shipped_code import SHIPPED, shipped_content

PACKAGES = Path(__file__).resolve().parents[1] / "packages"

if __name__ == "__main__":
    for name, machine in SHIPPED:
        path = Path(shipped_path(name, machine)).resolve()
        if not path.is_relative_to(PACKAGES):
            sys.exit(f"{path} is not in this checkout; run `pip install --editable .` first")
        print(f"{path.write_bytes(shipped_content(name, machine)):>6} bytes  {path}")
