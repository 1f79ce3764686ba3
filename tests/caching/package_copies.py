"""Copies of installed packages, which a test may edit."""

import shutil
import sys
from pathlib import Path

from prelit_cache.keys.identity import package_folder


def copy_package(name, folder):
    """A copy for the path, whose libraries are links."""

    def copy(source, target):
        if source.endswith((".py", ".pyc")) or sys.platform == "win32":  # links take a privilege
            shutil.copy2(source, target)
        else:
            Path(target).symlink_to(source)

    original = Path(package_folder(name))
    for libraries in original.parent.glob(f"{name}.libs"):
        (folder / libraries.name).symlink_to(libraries)
    skipped = shutil.ignore_patterns("tests", "testing")
    return shutil.copytree(original, folder / name, ignore=skipped, copy_function=copy)


def append(path, text):
    path.write_text(path.read_text("utf-8") + text, "utf-8")
