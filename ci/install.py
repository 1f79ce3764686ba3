"""Install one folder of packages/, with the siblings that it declares and tests/support.

usage: python ci/install.py FOLDER

The siblings go to pip by path and in one command, so that it never looks for them in an index.
"""

import os
import re
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any

PACKAGES = Path(__file__).resolve().parent.parent / "packages"
TEST_SUPPORT = PACKAGES.parent / "tests/support"
PIP = [sys.executable, "-m", "pip", "--quiet"]


def settings(folder: Path) -> dict[str, Any]:
    return tomllib.loads((folder / "pyproject.toml").read_text())


def with_siblings(folder: Path) -> set[Path]:
    folders = {folder}
    for requirement in settings(folder)["project"]["dependencies"]:
        if sibling := re.match(r"prelit-(\w+)", requirement):
            folders |= with_siblings(PACKAGES / sibling[1])
    return folders


def build_wheels(folders: list[Path], scratch: Path) -> list[Path]:
    """Install the build tools once, aside. pip would install them again for each package."""
    tools, wheels = scratch / "tools", scratch / "wheels"
    needed = {x for folder in folders for x in settings(folder)["build-system"]["requires"]}
    subprocess.check_call([*PIP, "install", "--target", tools, *sorted(needed)])
    command = [*PIP, "wheel", "--no-build-isolation", "--no-deps", "--wheel-dir", wheels]
    subprocess.check_call([*command, *folders], env=os.environ | {"PYTHONPATH": str(tools)})
    return sorted(wheels.iterdir())


def main(arguments: list[str]) -> int:
    known = sorted(path.parent.name for path in PACKAGES.glob("*/pyproject.toml"))
    if len(arguments) != 1 or arguments[0] not in known:
        sys.exit(f"usage: python ci/install.py {{{','.join(known)}}}")
    folders = [*sorted(with_siblings(PACKAGES / arguments[0])), TEST_SUPPORT]
    with tempfile.TemporaryDirectory() as scratch:
        try:
            wheels = build_wheels(folders, Path(scratch))
        except subprocess.CalledProcessError as error:
            return error.returncode
        # pip keeps an installed package if a wheel has the same version.
        names = [wheel.name.split("-")[0] for wheel in wheels]
        subprocess.call([*PIP, "--quiet", "uninstall", "--yes", *names])
        return subprocess.call([*PIP, "install", "--no-compile", *wheels])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
