"""Gather the bytecode of a warm start into the bundle, without running any of it."""

from __future__ import annotations

import marshal
import os
from importlib.machinery import SourceFileLoader
from importlib.util import cache_from_source, find_spec

from prelit.bundle import HOME, MAGIC, Folders, metadata_of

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


def write_bundle(path: str) -> None:
    """As with a .pyc file, a failure to write it goes unreported."""
    folders: Folders = {}
    try:
        for package, files in _FILES.items():
            spec = find_spec(package)
            if not (spec and spec.origin and type(spec.loader) is SourceFileLoader):
                continue
            for file in files:
                _add(folders, package, os.path.dirname(spec.origin), file)
    except OSError:  # an installer is at work, and the import will say what is missing
        return
    content = MAGIC + marshal.dumps((HOME, folders))
    SourceFileLoader(__name__, __file__).set_data(path, content, _mode=0o644)


def _add(folders: Folders, package: str, package_folder: str, file: str) -> None:
    source = os.path.join(package_folder, *file.split("/")) + ".py"
    *parents, last = file.removesuffix("/__init__").split("/")
    name = ".".join([package, *parents, last])
    metadata = metadata_of(source)  # before the code is read, so that an edit in between shows
    if code := SourceFileLoader(name, source).get_code(name):
        modules = folders.setdefault(os.path.join(package_folder, *parents), {})
        modules[name] = source, metadata, cache_from_source(source), code
