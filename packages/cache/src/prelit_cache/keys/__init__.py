"""The digests in a key: the *fingerprint* of a function, and the `identity` of a compiler.

Both are digests of source, which a warm start must not read. So each is found again through an
*alias* in the store, a fingerprint from the function's bytecode. `source` finds a function's
definition, and `syntax` digests it.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from types import FunctionType
from weakref import ref

from prelit_cache.digest import code_digest
from prelit_cache.images import find_images
from prelit_cache.store.reader import default_store

#: A digest of a function's code, and its fingerprint.
Alias = tuple[str, str]

_NO_SOURCE = "code:"
_aliases: dict[str, str] = {}
#: By its id, the alias of each living code object, so that a helper is digested once however many
#: kernels reach it. The reference takes the item out when the code goes.
_by_code: dict[int, tuple[object, Alias]] = {}


def fingerprint(function: FunctionType) -> str:
    """Name the function's syntax tree or, where it has no source, its code."""
    _, known = alias(function)
    return known


def alias(function: FunctionType) -> Alias:
    """Return the digest of the function's code, and its fingerprint."""
    code = function.__code__
    if seen := _by_code.get(id(code)):
        return seen[1]
    name = code_digest(code)
    known = _aliases.get(name) or _stored_alias(name, function)
    if known is None:
        from prelit_cache.keys.source import SourceUnavailable, find_definition
        from prelit_cache.keys.syntax import serialise

        try:
            known, _ = serialise(find_definition(function).node)
        except SourceUnavailable:
            return name, _NO_SOURCE + name
        default_store().write_alias(name, known)
    _aliases[name] = known
    _by_code[id(code)] = ref(code, partial(_by_code.pop, id(code))), (name, known)
    return name, known


def _stored_alias(name: str, function: FunctionType) -> str | None:
    for image in find_images(function.__module__):
        if known := image.aliases().get(name):
            return known
    return default_store().read_alias(name, function.__code__.co_filename)


def learn(aliases: Iterable[Alias]) -> None:
    """Take the aliases that an entry carries, which spares a file read for each helper."""
    for name, known in aliases:
        _aliases.setdefault(name, known)
