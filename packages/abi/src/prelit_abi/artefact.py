"""What a compile produces, and how the store and package images keep it."""

from __future__ import annotations

from typing import Any

from prelit_cache.edges import StoredEdge
from prelit_cache.keys.fingerprint import Alias

#: Plain data in named sections: (name, value) for each.
Sections = tuple[tuple[str, Any], ...]
#: The name of each symbol, and its offset in the code.
Symbols = tuple[tuple[str, int], ...]


class Binary:
    """A target's code. CPU code for Linux is linked, and only that has `slots` and `exports`."""

    def __init__(
        self, content: bytes, slots: Symbols | None = None, exports: Symbols | None = None
    ) -> None:
        self.content = content
        #: Where the loader must write the address of each symbol of the process.
        self.slots = slots
        self.exports = exports


class Specialisation:
    """The code for one compile job, with the edges that must hold for it to be valid."""

    def __init__(
        self,
        *,
        edges: tuple[StoredEdge, ...],
        aliases: tuple[Alias, ...],
        written: tuple[int, ...],
        messages: tuple[Any, ...],
        binary: Binary,
        needs: Sections,
        least_group: int,
        wanted_groups: int,
        tile_width: int,
        spread_width: int,
    ) -> None:
        self.edges = edges
        #: Those of the functions that the edges lead to.
        self.aliases = aliases
        #: The numbers of the edges to the arrays that the code may write.
        self.written = written
        #: `messages.deliver` takes one of these.
        self.messages = messages
        self.binary = binary
        #: For a GPU, the fields of `device_layout.Needs`.
        self.needs = needs
        # These four shape the automatic work-groups of a CPU.
        self.least_group = least_group
        self.wanted_groups = wanted_groups
        self.tile_width = tile_width
        self.spread_width = spread_width

    def stored(self) -> Sections:
        sections = vars(self) | {"binary": tuple(vars(self.binary).items())}
        return tuple(sections.items())

    @classmethod
    def from_stored(cls, stored: Sections) -> Specialisation:
        sections = dict(stored)
        sections["binary"] = Binary(**dict(sections["binary"]))
        return cls(**sections)

    def __repr__(self) -> str:
        return f"Specialisation{self.stored()!r}"
