"""Write the committed image again. Do so only in the change that raises IMAGE_VERSION.

Users' wheels hold images like this one, so a prelit that cannot run it breaks them. If its
version N is still read, first keep it as sample-N.image.
"""

import shutil
import sys
from pathlib import Path

from prelit_harness.command import main

if __name__ == "__main__":
    package = Path(__file__).resolve().parent / "sample"
    shutil.rmtree(package / "__prelit__", ignore_errors=True)
    sys.exit(main(["precompile", str(package), "--target=cpu:x86-64-v2", "--target=cpu:aarch64"]))
