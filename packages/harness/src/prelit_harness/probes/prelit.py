"""prelit, which logs its own events. This probe reads that log, and controls package images."""

import atexit
import os
import sys
from time import perf_counter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

PACKAGES = (
    "prelit",
    "prelit_abi",
    "prelit_cache",
    "prelit_compiler",
    "prelit_llvm",
    "prelit_cpu",
    "prelit_opencl",
    "prelit_oneapi",
    "prelit_cuda",
    "prelit_metal",
)
CACHE_VARIABLE = "PRELIT_CACHE_DIR"
COUNTERS = ("compiled", "loaded", "invalidated", "inferred", "runtime_compiled")

EVENT_LOG = "prelit_cache.events"
IMAGE_SEARCH = "prelit_cache.images"


def install(observer: "Any") -> None:
    images = observer.settings["images"]
    if isinstance(images, str):
        pose_as_imported(images)
    elif not images:
        observer.after_import("prelit", IMAGE_SEARCH, hide_images)
    observer.after_import("prelit", EVENT_LOG, lambda log: copy_events(log, observer))


def pose_as_imported(folder: str) -> None:
    """Let the search find the image of the package in `folder`."""
    package = type(sys)(os.path.basename(folder))
    vars(package).update(__path__=[folder], __file__=os.path.join(folder, "__init__.py"))
    sys.modules[package.__name__] = package


def hide_images(search: "Any") -> None:
    """Make the search look for a file name that no package has.

    Skipping the search instead would leave its cost out of the time.
    """
    search.IMAGE_FILE += "-hidden"
    search.SHARED_SUFFIX = "-hidden"


def copy_events(log: "Any", observer: "Any") -> None:
    """Replace the log's list, since other modules may hold its `record` function already."""
    earlier = log._log
    copies: list[tuple[Any, dict[str, Any]]] = []

    class CopyingList(list):  # type: ignore[type-arg]
        def append(self, event: "Any") -> None:
            super().append(event)
            earlier.append(event)  # which may be the list of another observer
            copies.append((event, event_fields(event)))
            observer.record("prelit", copies[-1][1])

    @atexit.register
    def copy_later_times() -> None:
        """An event that was logged inside one of its own phases has grown since."""
        for event, fields in copies:
            if event.times != fields["times"]:
                observer.record("prelit", fields | {"times": event.times})

    log._log = CopyingList(earlier)


def event_fields(event: "Any") -> "dict[str, Any]":
    return {
        "kind": event.kind,
        "name": event.name,
        "reason": event.reason,
        "started": event.started,
        "finished": perf_counter() - event.times.get("run", 0.0),
        "times": dict(event.times),
        "signature": event.signature,
        "target": event.target,
        "through": tuple(event.through),
    }
