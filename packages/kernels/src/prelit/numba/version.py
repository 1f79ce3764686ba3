"""The version of Numba whose interface this is."""

from __future__ import annotations

from typing import NamedTuple

#: The release of Numba whose interface this is. Libraries compare it with what they need.
__version__ = "0.68.0"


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
