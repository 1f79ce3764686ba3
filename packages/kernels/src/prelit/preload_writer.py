"""Gather the bytecode of a warm start into the preload file, without running any of it."""

from __future__ import annotations

import marshal
import os
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from importlib.util import cache_from_source, find_spec

from prelit.preload import HOME, MAGIC, Folders, metadata_of

#: By top-level package, the files that a warm start imports. Python finds those packages itself.
_FILES = {
    "prelit": (
        *("backends", "decorators"),
        *("dispatch/__init__", "dispatch/call", "dispatch/guards", "dispatch/identity"),
        *("dispatch/keys", "dispatch/launch", "dispatch/lookup", "dispatch/provenance"),
        *("runtime/__init__", "runtime/loader", "runtime/plans", "runtime/pool", "runtime/structs"),
    ),
    "prelit_abi": ("artefact", "describe", "language", "library_names"),
    "prelit_cache": (
        *("digest", "edges", "events", "images/__init__", "keys/__init__", "keys/identity"),
        *("store/__init__", "store/reader"),
    ),
}


def write(path: str) -> Folders:
    """Return what the file holds. As with a .pyc file, a failure to write it goes unreported."""
    folders: Folders = {}
    for package, files in _FILES.items():
        spec = find_spec(package)
        if spec and spec.origin and type(spec.loader) is SourceFileLoader:
            for file in files:
                with suppress(OSError):  # a module without a .pyc file is imported as usual
                    _add(folders, package, os.path.dirname(spec.origin), file)
    content = MAGIC + marshal.dumps((HOME, folders))
    SourceFileLoader(__name__, __file__).set_data(path, content, _mode=0o644)
    return folders


def _add(folders: Folders, package: str, package_folder: str, file: str) -> None:
    path = os.path.join(package_folder, *file.split("/")) + ".py"
    *parents, last = file.removesuffix("/__init__").split("/")
    name = ".".join([package, *parents, last])
    source = metadata_of(path)  # before the code is read, so that an edit in between shows
    if code := SourceFileLoader(name, path).get_code(name):  # which renews the .pyc file
        module = source, metadata_of(cache_from_source(path)), code
        folders.setdefault(os.path.join(package_folder, *parents), {})[name] = module
