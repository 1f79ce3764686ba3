"""What decides whether stored code fits a call: the job and the edges."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from prelit.dispatch import user_tables
from prelit.dispatch.call import Call, is_writable
from prelit_abi.artefact import CompileJob, Sections, Specialisation
from prelit_abi.describe import CELL, VARYING, describe, lineage
from prelit_cache.edges import EdgeGraph, StoredEdge, follow
from prelit_cache.keys import fingerprint

if TYPE_CHECKING:
    from prelit_cache.images.reader import Image

#: The edge from the call to the kernel's own function, which every compile follows first.
KERNEL_EDGE = 1


def job_of(call: Call, target: str) -> CompileJob:
    function = call.function
    cells = {name: follow(function, "cell", name) for name in function.__code__.co_freevars}
    constants = {name: value for name, value in cells.items() if type(value) in (bool, int, str)}
    return CompileJob.of(
        target=target,
        fingerprint=fingerprint(function),
        signature=call.signature,
        rank=len(call.ndrange),
        closure=tuple((name, tuple(describe(value, CELL))) for name, value in constants.items()),
        fastmath=call.owner.fastmath,
        boundscheck=call.owner.boundscheck,
        numba=call.numba_options,
    )


def as_served(job: CompileJob, graph: EdgeGraph) -> CompileJob:
    """The job without its strings if the code takes any as data. They may be long, or private."""
    takes_strings = not job.rank and any(edge.target.kind == "string" for edge in graph.edges)
    return job.without_strings() if takes_strings else job


def key_of(job: CompileJob, graph: EdgeGraph) -> CompileJob:
    """The one of the job's keys that new code with these edges is kept under."""
    job = as_served(job, graph)
    read = {
        edge.key
        for edge in (graph.edges if job.closure else ())
        if edge.parent == KERNEL_EDGE and edge.step == "cell" and edge.mode != VARYING
    }
    return job if all(name in read for name, _ in job.closure) else job.without_closure()


def entries_in(image: Image, key: CompileJob) -> Iterator[Sections]:
    """Yield each whole entry that the image has under this key."""
    for entry in image.read(key.name_in_image()):
        if not dict(entry)["functions"]:
            yield entry
            continue
        from prelit.dispatch.image_objects import with_objects

        if whole := with_objects(entry, image):
            yield whole


class Failure:
    """Stored `edges` that do not hold. The `graph` ends with what the first to fail found."""

    def __init__(self, edges: Sequence[StoredEdge], expected: StoredEdge, graph: EdgeGraph) -> None:
        self.edges = edges
        self.expected = expected
        self.graph = graph


def verify(
    call: Call, specialisation: Specialisation, backend: str, failures: list[Failure]
) -> EdgeGraph | None:
    """Return what the edges lead to if the code serves this call. Note an edge that fails."""
    graph = EdgeGraph(call, call.describe_value)
    if failed := graph.replay(specialisation.edges, user_tables(backend), lineage):
        failures.append(Failure(specialisation.edges, failed, graph))
        return None
    return None if may_write_needlessly(specialisation, graph) else graph


def may_write_needlessly(specialisation: Specialisation, graph: EdgeGraph) -> bool:
    """Whether an array is read-only, and code with constants for its numbers might not write it."""
    if VARYING not in [edge.mode for edge in graph.edges]:
        return False
    return not all(is_writable(graph.values[number]) for number in specialisation.written)
