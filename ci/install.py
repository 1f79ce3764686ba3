"""Install one folder of packages/, with the siblings that it declares and tests/support.

usage: python ci/install.py FOLDER

It uses uv if that is on PATH, as it is under tox, and otherwise pip. The siblings are given by
path and in one command, so that the installer never looks for them in an index.
"""

import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

PACKAGES = Path(__file__).resolve().parent.parent / "packages"
TEST_SUPPORT = PACKAGES.parent / "tests/support"


def with_siblings(folder: Path) -> set[Path]:
    folders = {folder}
    settings = tomllib.loads((folder / "pyproject.toml").read_text())
    for requirement in settings["project"]["dependencies"]:
        if sibling := re.match(r"prelit-(\w+)", requirement):
            folders |= with_siblings(PACKAGES / sibling[1])
    return folders


def install_command() -> list[str]:
    """Both installers build a folder anew, even if its version is installed already."""
    if shutil.which("uv"):
        return ["uv", "pip", "install", "--quiet", "--python", sys.executable]
    return [sys.executable, "-m", "pip", "install", "--quiet"]


def main(arguments: list[str]) -> int:
    known = sorted(path.parent.name for path in PACKAGES.glob("*/pyproject.toml"))
    if len(arguments) != 1 or arguments[0] not in known:
        sys.exit(f"usage: python ci/install.py {{{','.join(known)}}}")
    folders = [*sorted(with_siblings(PACKAGES / arguments[0])), TEST_SUPPORT]
    return subprocess.call([*install_command(), *folders])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
