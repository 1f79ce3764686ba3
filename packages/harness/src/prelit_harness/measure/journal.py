"""The harness's side of `probes/observer.py`: its settings, and the journal that it writes."""

from __future__ import annotations

import marshal
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from prelit_harness.probes import observer
from prelit_harness.probes.stacks import STACKS, UNOBSERVED, Stack
from prelit_harness.runs import Event


class Journal:
    """A new folder, with a file of events for each process."""

    def __init__(self, folder: Path) -> None:
        self._events, self._imported = folder / "events", folder / "imported"
        self._events.mkdir(parents=True)
        self._imported.mkdir()

    def settings(
        self, stacks: Iterable[Stack], images: bool | Path = True, reasons: bool = False
    ) -> dict[str, Any]:
        return {
            "journal": str(self._events),
            "imported": str(self._imported),
            "watched": [*STACKS, *UNOBSERVED],
            "probes": {stack.name: stack.probe for stack in stacks if stack.probe},
            "observer": observer.__file__,
            "startup": str(Path(observer.__file__).with_name("startup")),
            "images": images if isinstance(images, bool) else str(images),
            "reasons": reasons,
        }

    def compilers(self) -> frozenset[str]:
        """The keys of `STACKS` and `UNOBSERVED` that any process has imported."""
        return frozenset(path.name for path in self._imported.iterdir())

    def read(self) -> tuple[Event, ...]:
        """Return the last version of each event, a process at a time."""
        events: dict[tuple[Path, float, str], Event] = {}
        for path in sorted(self._events.iterdir()):
            # EOFError marks the end, and also an event that was cut short by a kill.
            with path.open("rb") as stream, suppress(EOFError):
                while True:
                    event = Event(**marshal.load(stream))
                    events[path, event.started, event.name] = event
        return tuple(events.values())
