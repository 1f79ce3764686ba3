"""Import the modules of a warm start from one file of bytecode, the *preload file*.

Python would search a folder for each of them, and then open and read its .pyc file. The preload
file is a copy of those, which lies among them. It is used only while every source file and every
.pyc file is as it was, so it gives the code that Python would. `preload_writer` makes it.

    file    = MAGIC payload
    payload = (HOME, Folders), in marshal's format
"""

import marshal
import os
import sys
from importlib import machinery
from types import CodeType, ModuleType

MAGIC = f"prelit-preload {sys.version}\n".encode()
HOME = os.path.dirname(__file__)

#: A file's path, size and modification time. As in a .pyc file, the time is in whole seconds,
#: which is all that the layers of a container may keep.
Metadata = tuple[str, int, int]
#: A module's source file, its .pyc file, and its code.
Module = tuple[Metadata, Metadata, CodeType]
#: By a package's folder and then by name, the modules that Python would look for in it.
Folders = dict[str, dict[str, Module]]

_ORDINARY_LOADERS = (
    (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
    (machinery.SourceFileLoader, machinery.SOURCE_SUFFIXES),
    (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
)


def file_path() -> str | None:
    """It takes the place of its writer's .pyc file, which an installer removes along with prelit.

    There is none if prelit has a loader of its own, as in a zip archive or a frozen program.
    """
    if type(__spec__.loader) is not machinery.SourceFileLoader or not __spec__.cached:
        return None
    folder, own_name = os.path.split(__spec__.cached)
    return os.path.join(folder, own_name.replace("preload", "preload_writer"))


def read(path: str) -> Folders:
    """Return nothing if the file is missing, cut short or out of date."""
    folders: Folders
    try:
        with open(path, "rb", buffering=0) as file:
            if file.read(len(MAGIC)) != MAGIC:
                return {}
            home, folders = marshal.loads(file.read())
        is_current = home == HOME and all(
            metadata_of(source[0]) == source and metadata_of(bytecode[0]) == bytecode
            for modules in folders.values()
            for source, bytecode, _ in modules.values()
        )
    except (OSError, EOFError, ValueError, TypeError):  # the last three are marshal's
        return {}
    return folders if is_current else {}


def may_write(path: str) -> bool:
    return not sys.dont_write_bytecode and os.access(os.path.dirname(path), os.W_OK)


def use(folders: Folders) -> None:
    """Let later imports take their code from these."""
    for folder, modules in folders.items():
        sys.path_importer_cache[folder] = _Finder(folder, modules)


def metadata_of(path: str) -> Metadata:
    status = os.stat(path)
    return path, status.st_size, int(status.st_mtime)


class _Finder(machinery.FileFinder):
    """Python's finder for one of prelit's own folders, which knows some modules already."""

    def __init__(self, folder: str, modules: dict[str, Module]) -> None:
        super().__init__(folder, *_ORDINARY_LOADERS)
        self._modules = {name: x for name, x in modules.items() if name not in sys.modules}

    def find_spec(self, name: str, target: ModuleType | None = None) -> machinery.ModuleSpec | None:
        # A module is given out only for its first import, so that a reload reads the source.
        if (module := self._modules.pop(name, None)) is None:
            return super().find_spec(name, target)
        (source, _, _), (bytecode, _, _), code = module
        loader = _Loader(name, source)
        loader.code = code
        spec = machinery.ModuleSpec(name, loader, origin=source)
        spec.has_location, spec.cached = True, bytecode
        if source.endswith("__init__.py"):
            spec.submodule_search_locations = [os.path.dirname(source)]
        return spec


class _Loader(machinery.SourceFileLoader):
    code: CodeType | None = None

    def get_code(self, name: str) -> CodeType | None:
        code, self.code = self.code, None
        return code or super().get_code(name)
