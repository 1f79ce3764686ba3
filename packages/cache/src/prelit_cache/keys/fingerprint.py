"""Fingerprints of live functions, which read source only when no alias is known."""

from __future__ import annotations

from collections.abc import Iterable
from types import FunctionType

from prelit_cache.digest import code_digest
from prelit_cache.images import find_images
from prelit_cache.store.reader import default_store

Alias = tuple[str, str]

_NO_SOURCE = "code:"
_aliases: dict[str, str] = {}
# A launch asks about its kernel for the key, and at once again for the first edge.
_latest: tuple[object, Alias] = None, ("", "")


def fingerprint(function: FunctionType) -> str:
    """Name the function's syntax tree or, where it has no source, its code."""
    _, known = alias(function)
    return known


def alias(function: FunctionType) -> Alias:
    """Return the digest of the function's code, and its fingerprint."""
    global _latest
    code = function.__code__
    latest_code, latest_alias = _latest
    if code is latest_code:
        return latest_alias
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
    _latest = code, (name, known)
    return name, known


def _stored_alias(name: str, function: FunctionType) -> str | None:
    for image in find_images(function.__module__):
        for known in image.read(name):
            return str(known)
    return default_store().read_alias(name, function.__code__.co_filename)


def learn(aliases: Iterable[Alias]) -> None:
    """Take the aliases that an entry carries, which spares a file read for each helper."""
    for name, known in aliases:
        _aliases.setdefault(name, known)
