"""Verify once, for all the kernels of a source file, that this compiler made their stored code.

The identity covers every file of the compiler, but most compiles import under half of them. So the
store has a `Provenance` for each source file, with a stamp of the files that its compiles did
import. While that stamp holds, compiling them again would give the same code.
"""

from __future__ import annotations

import os
import sys
from functools import cache
from typing import Any

from prelit.dispatch.identity import Installation
from prelit_cache import IMPORTED_AT
from prelit_cache.edges import field
from prelit_cache.keys.identity import Stamp, stamp_holds, stamp_of
from prelit_cache.store.reader import Store, with_latest

#: As a provenance's `used`, this has every bit.
ALL_FILES = -1

#: The modules that compiles have found imported. A program may take one out of `sys.modules`.
_imported: set[str] = set()


class Provenance(tuple[Any, ...]):
    """One back-end's latest entries for a source file, and a compiler that would make them all."""

    __slots__ = ()
    identity: str = field(0)
    #: Bit n says that those compiles depended on number n of the installation's `files`.
    used: int = field(1)
    #: The installation's `paths`, and the stamp of those files.
    paths: dict[str, str] = field(2)
    stamp: Stamp = field(3)
    #: Each newest entry as "KEY/VARIANT", by its job's name in an image, which names no compiler.
    #: The key may be that of an earlier compiler, which differed only in files that were not used.
    entries: dict[str, str] = field(4)

    def stamp_holds(self, compiler: Installation) -> bool:
        return self.paths == compiler.paths and stamp_holds(self.stamp, IMPORTED_AT)


@cache
def verified_provenance(store: Store, source: str, compiler: Installation) -> Provenance | None:
    """That of a source file's entries, if this compiler would make the same code."""
    if not (provenance := Provenance(store.read_provenance(source, compiler.package) or ())):
        return None
    if provenance.stamp_holds(compiler):
        compiler.stamped_identity = provenance.identity
        return provenance
    if provenance.identity != compiler.identity:
        return None
    # The same compiler has been installed anew, so later starts need a new stamp.
    add_to_provenance(store, source, compiler, 0, {})
    return provenance


def imported_files(compiler: Installation) -> int:
    """Those that this process's compiles may have depended on, as a provenance's `used`."""
    _imported.update(sys.modules.copy())
    modules = enumerate(_modules_of(compiler))
    return sum(1 << number for number, name in modules if name is None or name in _imported)


def add_to_provenance(
    store: Store, source: str, compiler: Installation, used: int, entries: dict[str, str]
) -> None:
    """Add entries whose compiles depended on the `used` files.

    Earlier ones go unless this compiler would make them, as the new stamp must vouch for all.
    """
    earlier = Provenance(store.read_provenance(source, compiler.package) or ())
    is_same = bool(earlier) and earlier.identity == compiler.identity
    if is_same or (earlier and earlier.stamp_holds(compiler)):
        used |= earlier.used if is_same else _used_by(earlier.stamp, compiler)
        entries = with_latest(earlier.entries, entries)
    provenance = compiler.identity, used, compiler.paths, _stamp(compiler, used), entries
    store.write_provenance(source, compiler.package, provenance)


def _used_by(stamp: Stamp, compiler: Installation) -> int:
    """The files of another identity's stamp, by their numbers in this one."""
    stamped = {(folder, name) for folder, names, _ in stamp for name in names}
    paths = enumerate(path for path, *_ in compiler.files)
    return sum(1 << number for number, path in paths if os.path.split(path) in stamped)


@cache
def _stamp(compiler: Installation, used: int) -> Stamp:
    return stamp_of(file for number, file in enumerate(compiler.files) if used >> number & 1)


@cache
def _modules_of(compiler: Installation) -> list[str | None]:
    """For each of its files, the module's name, or None if it is an archive of many."""

    def module_at(path: str) -> str | None:
        for name, root in compiler.paths.items():
            if path.startswith(f"{root}/"):
                inner = path.removeprefix(root).removesuffix(".py").removesuffix("/__init__")
                return name + inner.replace("/", ".")
        return None

    return [module_at(path) for path, *_ in compiler.files]
