"""prelit, which logs its own events. This probe reads that log, and controls package images."""

import marshal
import os
import sys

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


def install(settings: "dict[str, Any]", after_import: "Any") -> None:
    if isinstance(settings["images"], str):
        pose_as_imported(settings["images"])
    elif not settings["images"]:
        after_import(IMAGE_SEARCH, hide_images)
    if settings["journal"]:
        after_import(EVENT_LOG, journal_keeper(settings["journal"]))


def findings() -> "dict[str, Any]":
    log, search = sys.modules.get(EVENT_LOG), sys.modules.get(IMAGE_SEARCH)
    return {
        "events": [event_fields(event) for event in log.events()] if log else [],
        "images": tuple(image.package for image in search.find_images()) if search else (),
    }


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


def journal_keeper(path: str) -> "Any":
    """Return the action that makes the event log copy each event of this process to a file."""
    process = os.getpid()

    def keep_journal(log: "Any") -> None:
        record = log.record

        def record_and_copy(event: "Any") -> None:
            record(event)
            if event.kind != "inferred" and os.getpid() == process:
                with open(path, "ab") as file:
                    marshal.dump(event_fields(event), file)

        log.record = record_and_copy

    return keep_journal


def event_fields(event: "Any") -> "dict[str, Any]":
    return {
        "kind": event.kind,
        "name": event.name,
        "reason": event.reason,
        "started": event.started,
        "times": event.times,
        "signature": event.signature,
        "target": event.target,
        "through": tuple(event.through),
    }
