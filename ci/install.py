"""Install one folder of packages/, with the siblings that it declares, into this Python.

usage: python ci/install.py FOLDER

The siblings go to pip by path and in one command, so that it never looks for them in an index.
"""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

PACKAGES = Path(__file__).resolve().parent.parent / "packages"


def with_siblings(folder: str) -> set[str]:
    project = tomllib.loads((PACKAGES / folder / "pyproject.toml").read_text())["project"]
    folders = {folder}
    for requirement in project["dependencies"]:
        if sibling := re.match(r"prelit-(\w+)", requirement):
            folders |= with_siblings(sibling[1])
    return folders


def main(arguments: list[str]) -> int:
    known = sorted(path.parent.name for path in PACKAGES.glob("*/pyproject.toml"))
    if len(arguments) != 1 or arguments[0] not in known:
        sys.exit(f"usage: python ci/install.py {{{','.join(known)}}}")
    paths = [PACKAGES / folder for folder in sorted(with_siblings(arguments[0]))]
    return subprocess.call([sys.executable, "-m", "pip", "install", "--quiet", *paths])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
