"""Import the modules of a warm start from one file of bytecode, the *bundle*.

Python would search a folder for each of them, and then open and read its .pyc file. The bundle
stands in for those files under the same rules: it lies in `__pycache__`, belongs to one Python, and
is used only while every source file is as it was. `bundle_writer` makes it.

    bundle  = MAGIC payload
    payload = (HOME, Folders), in marshal's format
"""

import marshal
import os
import sys
from importlib import machinery
from types import CodeType, ModuleType

MAGIC = f"prelit-bundle {sys.version}\n".encode()
HOME = os.path.dirname(__file__)

#: A file's size, modification time and change time.
Metadata = tuple[int, int, int]
#: A module's source file, the metadata of that, the path of its own .pyc file, and its code.
Module = tuple[str, Metadata, str | None, CodeType]
#: By a package's folder and then by name, the modules that Python would look for in it.
Folders = dict[str, dict[str, Module]]

_ORDINARY_LOADERS = (
    (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
    (machinery.SourceFileLoader, machinery.SOURCE_SUFFIXES),
    (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
)


def bundle_path() -> str | None:
    """It takes the place of its writer's .pyc file, which an installer removes along with prelit.

    There is none if prelit has a loader of its own, as in a zip archive or a frozen program.
    """
    if type(__spec__.loader) is not machinery.SourceFileLoader or not __spec__.cached:
        return None
    folder, own_name = os.path.split(__spec__.cached)
    return os.path.join(folder, own_name.replace("bundle", "bundle_writer"))


def use_bundle(path: str) -> bool:
    """Let later imports take their code from it, unless it is missing, cut short or out of date."""
    folders = _read(path)
    for folder, modules in folders.items():
        sys.path_importer_cache[folder] = _Finder(folder, modules)
    return bool(folders)


def may_write(path: str) -> bool:
    return not sys.dont_write_bytecode and os.access(os.path.dirname(path), os.W_OK)


def metadata_of(source: str) -> Metadata:
    status = os.stat(source)
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _read(path: str) -> Folders:
    folders: Folders
    try:
        with open(path, "rb", buffering=0) as file:
            if file.read(len(MAGIC)) != MAGIC:
                return {}
            home, folders = marshal.loads(file.read())
        is_current = home == HOME and all(
            metadata_of(source) == metadata
            for modules in folders.values()
            for source, metadata, _, _ in modules.values()
        )
    except (OSError, EOFError, ValueError, TypeError):  # the last three are marshal's
        return {}
    return folders if is_current else {}


class _Finder(machinery.FileFinder):
    """Python's finder for one of prelit's own folders, which asks the bundle first."""

    def __init__(self, folder: str, modules: dict[str, Module]) -> None:
        super().__init__(folder, *_ORDINARY_LOADERS)
        self._modules = modules

    def find_spec(self, name: str, target: ModuleType | None = None) -> machinery.ModuleSpec | None:
        # Each module is given out once, so that a reload reads the source.
        if (module := self._modules.pop(name, None)) is None:
            return super().find_spec(name, target)
        source, _, cached, code = module
        loader = _Loader(name, source)
        loader.code = code
        spec = machinery.ModuleSpec(name, loader, origin=source)
        spec.has_location, spec.cached = True, cached
        if source.endswith("__init__.py"):
            spec.submodule_search_locations = [os.path.dirname(source)]
        return spec


class _Loader(machinery.SourceFileLoader):
    code: CodeType | None = None

    def get_code(self, name: str) -> CodeType | None:
        code, self.code = self.code, None
        return code or super().get_code(name)
