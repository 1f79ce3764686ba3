"""The result of `prelit latency`."""

from __future__ import annotations

from dataclasses import dataclass

from prelit_harness.results.samples import Start, Subject


@dataclass(frozen=True)
class Versus:
    """A Numba program under `prelit.numba`."""

    cold: Start
    warm: Start
    #: None if the program's output varies under Numba itself.
    outputs_agree: bool | None


@dataclass(frozen=True)
class Latency:
    subject: Subject
    cold: Start
    warm: Start
    #: None if it was not asked for, or for a stack without package images.
    image: Start | None
    floor: Start
    #: The packages whose own images it started from. Without any, one was made from the script.
    shipped_by: tuple[str, ...] = ()
    versus: Versus | None = None

    @property
    def starts(self) -> dict[str, Start]:
        """The starts of the script, without the floor, by their headings."""
        starts = {"cold cache": self.cold, "warm cache": self.warm, "package image": self.image}
        if self.versus:
            starts["cold cache, prelit"] = self.versus.cold
            starts["warm cache, prelit"] = self.versus.warm
        return {name: start for name, start in starts.items() if start is not None}

    def is_cold(self, start: Start) -> bool:
        return start is self.cold or (self.versus is not None and start is self.versus.cold)
