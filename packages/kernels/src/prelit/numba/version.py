"""The version of Numba whose interface this is, in parts."""

from __future__ import annotations

from typing import NamedTuple

from prelit.numba import __version__


class VersionInfo(NamedTuple):
    major: int
    minor: int
    patch: int
    short: tuple[int, int]
    full: tuple[int, int, int]
    string: str
    tuple: tuple[str, ...]
    git_revision: str | None


def _parse(text: str) -> VersionInfo:
    parts = tuple(text.split("."))
    major, minor, patch = map(int, parts)
    short, full = (major, minor), (major, minor, patch)
    return VersionInfo(major, minor, patch, short, full, text, parts, None)


version_info = _parse(__version__)
