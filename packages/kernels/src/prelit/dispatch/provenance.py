"""Verify once, for all the kernels of a source file, that this compiler made their stored code.

The identity covers every file of the compiler, but most compiles import under half of them. So the
store has a `Provenance` for each source file, with a stamp of the files that its compiles did
import. While that stamp holds, compiling them again would give the same code.
"""

from __future__ import annotations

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
    """Which compiler made one back-end's latest entries for the kernels of one source file."""

    __slots__ = ()
    identity: str = field(0)
    #: Bit n says that those compiles depended on number n of the installation's `files`.
    used: int = field(1)
    #: The installation's `paths`, and the stamp of those files.
    paths: dict[str, str] = field(2)
    stamp: Stamp = field(3)
    #: The newest variant under each key.
    variants: dict[str, str] = field(4)


@cache
def verified_provenance(store: Store, source: str, compiler: Installation) -> Provenance | None:
    """That of a source file's entries, if this compiler would make the same code."""
    if not (provenance := Provenance(store.read_provenance(source, compiler.package) or ())):
        return None
    if provenance.paths == compiler.paths and stamp_holds(provenance.stamp, IMPORTED_AT):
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
    store: Store, source: str, compiler: Installation, used: int, variants: dict[str, str]
) -> None:
    """Add variants, by their keys, whose compiles depended on the `used` files.

    Those of another compiler go, because the new stamp says nothing of them.
    """
    earlier = Provenance(store.read_provenance(source, compiler.package) or ())
    if earlier and earlier.identity == compiler.identity:
        used, variants = used | earlier.used, with_latest(earlier.variants, variants)
    provenance = compiler.identity, used, compiler.paths, _stamp(compiler, used), variants
    store.write_provenance(source, compiler.package, provenance)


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
