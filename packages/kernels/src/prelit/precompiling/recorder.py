"""Compile this process's launches for the requested targets, while their captured values hold."""

from __future__ import annotations

import marshal
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from time import perf_counter
from typing import Any

from prelit.backends import Toolchain, find_toolchain
from prelit.dispatch.call import Call
from prelit.dispatch.compile import compile_call
from prelit.dispatch.explain import nearest_failure, note_for_image, note_name
from prelit.dispatch.image_objects import without_objects
from prelit.dispatch.keys import Failure, entries_in, job_of, key_of, verify
from prelit.precompiling.protocol import PrecompileError, Report, Request
from prelit.runtime.loader import compile_lock
from prelit_abi.artefact import Binary, CompileJob, Specialisation, show_signature
from prelit_abi.errors import CompileError
from prelit_cache.digest import digest, encode
from prelit_cache.edges import EdgeGraph
from prelit_cache.images import PRECOMPILE_FOLDER
from prelit_cache.images.reader import IMAGE_VERSION, Image
from prelit_cache.images.writer import Entry, encode_image
from prelit_cache.keys import alias


@cache
def recorder() -> LaunchRecorder:
    """The one recorder of a process that `precompile` has started."""
    return LaunchRecorder(PRECOMPILE_FOLDER)


class _Draft(Image):
    """The image so far. Launches load from it, so that nothing is compiled twice."""

    def __init__(self) -> None:
        super().__init__("the package that is being precompiled", "", encode_image(()))
        self._payloads: dict[str, list[bytes]] = {}

    def add(self, name: str, payload: bytes) -> None:
        self._payloads.setdefault(name, []).append(payload)

    def read(self, name: str) -> Iterator[Any]:
        return map(marshal.loads, self._payloads.get(name, ()))

    def read_many(self, names: Iterable[str]) -> dict[str, Any]:
        return {name: next(self.read(name)) for name in names}


class LaunchRecorder:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._request = request = Request.read(folder)
        if request.image_version != IMAGE_VERSION:
            raise PrecompileError(
                "the command runs another version of prelit than `precompile` does"
            )
        self._toolchains = list(map(find_toolchain, request.targets))
        self._old = Image("", request.path) if request.reusable else None
        self._draft = _Draft()
        #: The machine code of each function so far, by its target and its LLVM text's digest.
        self._objects: dict[tuple[str, str], Binary] = {}

    def record(self, call: Call) -> None:
        """A launch that an earlier one's plan serves never gets here, and needs nothing new."""
        call.draft_image = self._draft
        with compile_lock():
            for toolchain in self._toolchains:
                if call.owner.sequential and toolchain.backend != "cpu":
                    continue
                job = job_of(call, toolchain.target)
                if not _find(self._draft, toolchain, call, job, []):
                    self._add(toolchain, call, job).send(self._folder)

    def _add(self, toolchain: Toolchain, call: Call, job: CompileJob) -> Report:
        started, target = perf_counter(), job.target
        label = f"{call.name}({show_signature(job.signature)})"
        old = self._old if target in self._request.reusable else None
        failures: list[Failure] = []
        if found := old and _find(old, toolchain, call, job, failures):
            status, reason = "reused", ""
            specialisation, graph = found
        else:
            status, reason = "compiled", str(nearest_failure(failures)) if failures else ""
            try:
                compilation = compile_call(toolchain, call, job, for_image=True)
                specialisation = compilation.finish(partial(self._object, target))
                graph = compilation.graph
            except CompileError as error:
                seconds = perf_counter() - started
                return Report(label, target, "refused", seconds, None, (), str(error))
        specialisation.aliases = ()  # they depend on the Python, and get entries of their own
        sections, binaries = without_objects(specialisation.stored())
        entry = key_of(job, graph).name_in_image(), encode(sections)
        objects = tuple((name, encode(binary)) for name, binary in binaries.items())
        for each in (entry, *objects):
            self._draft.add(*each)
        extra_entries = (note_name(call), encode(note_for_image(job))), *_aliases(graph)
        seconds = perf_counter() - started
        return Report(label, target, status, seconds, entry, extra_entries, reason, objects)

    def _object(self, target: str, llvm: str, generate: Callable[[], Binary]) -> Binary:
        if (key := (target, digest(llvm))) not in self._objects:
            self._objects[key] = generate()
        return self._objects[key]


def _find(
    image: Image, toolchain: Toolchain, call: Call, job: CompileJob, failures: list[Failure]
) -> tuple[Specialisation, EdgeGraph] | None:
    for key in job.cache_keys():
        for entry in entries_in(image, key):
            specialisation = Specialisation.from_stored(entry)
            if graph := verify(call, specialisation, toolchain.backend, failures):
                return specialisation, graph
    return None


def _aliases(graph: EdgeGraph) -> Iterator[Entry]:
    for edge, value in zip(graph.edges, graph.values, strict=True):
        match edge.target:
            case ("function", fingerprint):  # and not a generated method, which has none
                name, _ = alias(value)
                yield name, encode(fingerprint)
