"""Find package images: stores in one read-only file, which packages ship.

Every start searches, but only one that finds an image imports `reader`.
"""

from __future__ import annotations

import os
import sys
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from prelit_cache.images.reader import Image

IMAGE_FILE = os.path.join("__prelit__", "image")
#: The variable that lists shared folders of images, and the ending of the files in them.
SHARED_VARIABLE, SHARED_SUFFIX = "PRELIT_IMAGE_PATH", ".image"
#: `prelit precompile` sets this for the processes that run workloads, to the folder they report to.
PRECOMPILE_VARIABLE = "_PRELIT_PRECOMPILE_JOB"
PRECOMPILE_FOLDER = os.environ.get(PRECOMPILE_VARIABLE, "")


_images: dict[str, Image] = {}  # by folder
_shared: dict[str, list[Image]] = {"": []}  # by the variable's value
_examined: set[str] = set()
_namespaces: set[str] = set()
_last_modules: list[str] = []
_namespace_of = vars(ModuleType)["__dict__"].__get__


def find_images(module: str | None = None) -> list[Image]:
    """List the image of the package that `module` is in, then those of other imported ones.

    An image lies in a top-level package, or in one that has only namespace packages above it. Those
    in shared folders count whether or not their packages are imported.
    """
    if PRECOMPILE_FOLDER:  # nothing of an earlier image may find its way into the new one
        return []
    _examine_modules(str(module).partition(".")[0])
    if (search_path := os.environ.get(SHARED_VARIABLE, "")) not in _shared:
        from prelit_cache.images.shared import shared_images

        _shared[search_path] = list(shared_images(search_path, SHARED_SUFFIX))
    images = [*_shared[search_path], *_images.values()]
    if len(images) > 1:
        images.sort(key=lambda x: (not f"{module}.".startswith(f"{x.package}."), x.package))
    return images


def _examine_modules(own_package: str) -> None:
    """A program may have thousands of modules, so each of the others is looked at once."""
    modules = list(sys.modules)
    if modules == _last_modules:
        _examine(own_package)
        return
    new = set(modules) - _examined
    pending = [x for x in new if "." not in x and x not in sys.stdlib_module_names]
    pending.append(own_package)
    for namespace in list(_namespaces):
        pending += _directly_in(namespace, new)
    for name in pending:
        if _examine(name) and name not in _namespaces:
            _namespaces.add(name)
            pending += _directly_in(name, new)
    _examined.update(new)
    _last_modules[:] = modules


def _directly_in(package: str, names: set[str]) -> list[str]:
    prefix = f"{package}."
    return [x for x in names if x.startswith(prefix) and "." not in x[len(prefix) :]]


def _examine(name: str) -> bool:
    """Note the module's image, if it has one. Return whether it is a namespace package."""
    module = sys.modules.get(name)
    if not issubclass(type(module), ModuleType):
        return False
    # Asking it for any attribute, even `__dict__`, may make a lazy module load itself.
    attributes: dict[str, Any] = _namespace_of(module)
    if "__path__" not in attributes:
        return False
    try:
        folders = [each for each in attributes["__path__"] if isinstance(each, str)]
    except (KeyError, TypeError):  # a namespace's parent is gone, or it only poses as a package
        return False
    for folder in folders:
        if folder not in _images and (image := _open_image(name, folder)):
            _images[folder] = image
    return bool(folders) and attributes.get("__file__") is None


def _open_image(package: str, folder: str) -> Image | None:
    path, content = f"{folder}{os.sep}{IMAGE_FILE}", None
    if not os.access(path, os.F_OK):  # cheaper than stat, which would raise
        if os.access(folder, os.F_OK):
            return None
        try:
            from zipimport import zipimporter

            content = zipimporter(folder).get_data(path)
        except Exception:  # no archive, no image in it, or any of the ways in which one breaks
            return None
    from prelit_cache.images.reader import Image

    return Image(package, path, content)
