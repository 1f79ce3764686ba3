"""Compile each launch of this process for a job's targets, while its captured values stand."""

from __future__ import annotations

import marshal
from collections.abc import Iterator
from time import perf_counter
from typing import Any

from prelit.backends import find_specialiser, launch_observers
from prelit.call import Call
from prelit.compiling import compile_call, key_of
from prelit.precompiling.jobs import Job, PrecompileError, Record
from prelit.reasons import nearest_failure, note_name
from prelit.specialise import (
    Failure,
    Key,
    Specialiser,
    compile_lock,
    image_name,
    key_forms,
    request_of,
    show_argument,
)
from prelit_abi.artefact import Specialisation
from prelit_abi.errors import CompileError
from prelit_cache.digest import encode
from prelit_cache.edges import Trail
from prelit_cache.images.reader import IMAGE_VERSION, Image
from prelit_cache.images.writer import Entry, encode_image
from prelit_cache.keys.fingerprint import alias


def start_recording(folder: str) -> None:
    job = Job.read(folder)
    if job.image_version != IMAGE_VERSION:
        raise PrecompileError("the command runs another version of prelit than `precompile` does")
    recorder = _Recorder(job, folder)
    launch_observers.append(recorder.observe)


class _Draft(Image):
    """The image so far. Launches load from it, so that nothing is compiled twice."""

    def __init__(self) -> None:
        super().__init__("the package that is being precompiled", "", encode_image(()))
        self._payloads: dict[str, list[bytes]] = {}

    def add(self, entry: Entry) -> None:
        self._payloads.setdefault(entry[0], []).append(entry[1])

    def read(self, name: str) -> Iterator[Any]:
        return map(marshal.loads, self._payloads.get(name, ()))


class _Recorder:
    def __init__(self, job: Job, folder: str) -> None:
        self._job = job
        self._folder = folder
        self._specialisers = list(map(find_specialiser, job.targets))
        self._old = Image("", job.path) if job.reusable else None
        self.draft = _Draft()

    def observe(self, call: Call) -> None:
        """A launch that an earlier one's plan serves never gets here, and needs nothing new."""
        call.images = [self.draft]
        with compile_lock():
            request = request_of(call)
            for specialiser in self._specialisers:
                if call.owner.sequential and specialiser.backend != "cpu":
                    continue
                if not _find(self.draft, specialiser, call, request, []):
                    self._record(specialiser, call, request).send(self._folder)

    def _record(self, specialiser: Specialiser, call: Call, request: Key) -> Record:
        started, target = perf_counter(), specialiser.target
        label = f"{call.name}({', '.join(map(show_argument, call.signature))})"
        old = self._old if target in self._job.reusable else None
        failures: list[Failure] = []
        if found := old and _find(old, specialiser, call, request, failures):
            status, reason, (specialisation, trail) = "reused", "", found
        else:
            status, reason = "compiled", str(nearest_failure(failures)) if failures else ""
            try:
                compilation = compile_call(specialiser, call, for_image=True)
                specialisation, trail = compilation.finish(), compilation.trail
            except CompileError as error:
                seconds = perf_counter() - started
                return Record(label, target, "refused", seconds, None, (), str(error))
        specialisation.aliases = ()  # they depend on the Python, and get entries of their own
        entry = image_name(target, key_of(request, specialisation)), encode(specialisation.fields())
        self.draft.add(entry)
        aids = (note_name(call), encode(list(request))), *_aliases(trail)
        return Record(label, target, status, perf_counter() - started, entry, aids, reason)


def _find(
    image: Image, specialiser: Specialiser, call: Call, request: Key, failures: list[Failure]
) -> tuple[Specialisation, Trail] | None:
    for key in key_forms(request):
        for entry in image.read(image_name(specialiser.target, key)):
            specialisation = Specialisation(*entry)
            if trail := specialiser.replay(call, specialisation, failures):
                return specialisation, trail
    return None


def _aliases(trail: Trail) -> Iterator[Entry]:
    for (*_, description), value in zip(trail.edges, trail.values, strict=True):
        match description:
            case ("function", fingerprint):
                yield alias(value)[0], encode(fingerprint)
