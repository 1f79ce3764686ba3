"""Compile this process's launches for the requested targets, while their captured values hold."""

from __future__ import annotations

import marshal
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from pathlib import Path
from time import perf_counter
from types import FunctionType
from typing import TYPE_CHECKING, Any

from prelit.backends import Toolchain, find_toolchain
from prelit.dispatch.call import Call
from prelit.dispatch.compile import compile_call
from prelit.dispatch.explain import nearest_failure, note_for_image, note_name
from prelit.dispatch.image_objects import without_objects
from prelit.dispatch.keys import Failure, entries_in, job_of, key_of, verify
from prelit.precompiling.helpers import hand_over
from prelit.precompiling.protocol import PrecompileError, Report, Request, send
from prelit.runtime.loader import compile_lock, host_machine, shared_key
from prelit.runtime.native.build import compile_text, llvm_text, plain_data
from prelit_abi.artefact import Binary, CompileJob, Specialisation, show_signature
from prelit_abi.errors import CompileError
from prelit_abi.numba.implementations import Specialiser
from prelit_cache.digest import digest, encode
from prelit_cache.edges import EdgeGraph
from prelit_cache.images import PRECOMPILE_FOLDER
from prelit_cache.images.reader import IMAGE_VERSION, Image
from prelit_cache.images.writer import encode_image, replace_file
from prelit_cache.keys import Alias, alias

if TYPE_CHECKING:
    from prelit_compiler.driver import Compilation

#: A compile that is quicker than this takes less time than starting a helper for it.
_SECONDS_WORTH_A_HELPER = 0.04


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
        self.folder = folder
        self.request = request = Request.read(folder)
        if request.image_version != IMAGE_VERSION:
            raise PrecompileError(
                "the command runs another version of prelit than `precompile` does"
            )
        toolchains = list(map(find_toolchain, request.targets))
        self._cpus = sorted((x for x in toolchains if x.backend == "cpu"), key=_distance_from_host)
        self._gpus = [each for each in toolchains if each.backend != "cpu"]
        self._old = Image("", request.path) if request.reusable else None
        self._draft = _Draft()
        self._shared_code: set[str] = set()
        #: It is told of the code for each launch, with its compilation if that code is new.
        self.on_code: Callable[[Call, EdgeGraph, Compilation | None], None] = lambda *_: None

    def record(self, call: Call) -> None:
        """A launch that an earlier one's plan serves never gets here, and needs nothing new."""
        call.draft_image = self._draft
        with compile_lock():
            if self._cpus:
                self._record_for_cpus(call)
            for toolchain in () if call.owner.sequential else self._gpus:
                self._record_for(toolchain, call)

    def _record_for_cpus(self, call: Call) -> None:
        """The launch needs one target's code. Helpers can make the rest from its typed IR."""
        own, *others = self._cpus
        report = self._record_for(own, call)
        for toolchain in others if report else ():
            work = partial(self._record_for, toolchain, call)
            is_long = report is not None and report.seconds > _SECONDS_WORTH_A_HELPER
            if not (is_long and hand_over(self.folder, self.request.jobs, work)):
                report = work()

    def _record_for(self, toolchain: Toolchain, call: Call) -> Report | None:
        """Return None if the draft has the code already."""
        job = job_of(call, toolchain.target)
        if found := _find(self._draft, toolchain, call, job, []):
            self.on_code(call, found[1], None)
            return None
        send(self.folder, report := self._add(toolchain, call, job))
        return report

    def record_shared_code(self, name: str) -> None:
        """Add a piece of the runtime that prelit does not ship, once for each kind of machine."""
        if name in self._shared_code:
            return
        self._shared_code.add(name)
        machines = {_least_machine(each): each.target for each in sorted(self._cpus, key=_name)}
        for machine, target in machines.items():
            started, key = perf_counter(), shared_key(name, machine)
            old = self._old if target in self.request.reusable else None
            code = old and next(old.read(key), None)
            status = "reused" if code else "compiled"
            code = code or plain_data(compile_text(llvm_text(name), machine, to_ship=True))
            seconds = perf_counter() - started
            send(self.folder, Report(name, target, status, seconds, (key, encode(code))))

    def _add(self, toolchain: Toolchain, call: Call, job: CompileJob) -> Report:
        started, target = perf_counter(), job.target
        label = f"{call.name}({show_signature(job.signature)})"
        old = self._old if target in self.request.reusable else None
        failures: list[Failure] = []
        if found := old and _find(old, toolchain, call, job, failures):
            status, reason = "reused", ""
            specialisation, graph = found
        else:
            status, reason = "compiled", str(nearest_failure(failures)) if failures else ""
            try:
                compilation = compile_call(toolchain, call, job, for_image=True)
                specialisation = compilation.finish(
                    _SharedObjects(Path(self.folder, "objects"), target)
                )
                graph = compilation.graph
            except CompileError as error:
                seconds = perf_counter() - started
                return Report(label, target, "refused", seconds, None, (), str(error))
            self.on_code(call, graph, compilation)
        specialisation.aliases = ()  # they depend on the Python, and get an entry of their own
        sections, binaries = without_objects(specialisation.stored())
        entry = key_of(job, graph).name_in_image(), encode(sections)
        objects = tuple((name, encode(binary)) for name, binary in binaries.items())
        for each in (entry, *objects):
            self._draft.add(*each)
        note, aliases = (note_name(call), encode(note_for_image(job))), tuple(_aliases(graph))
        seconds = perf_counter() - started
        return Report(label, target, status, seconds, entry, (note,), reason, objects, aliases)


class _SharedObjects:
    """Each function's machine code, which all the recording processes share."""

    def __init__(self, folder: Path, target: str) -> None:
        self._folder, self._target = folder, target

    def find(self, llvm: str) -> Binary | None:
        try:
            return Binary(**dict(marshal.loads(self._path(llvm).read_bytes())))
        except OSError:  # on Windows, also while another process replaces it
            return None

    def keep(self, llvm: str, binary: Binary) -> None:
        replace_file(str(self._path(llvm)), encode(binary.stored()))

    def _path(self, llvm: str) -> Path:
        return self._folder / digest((self._target, llvm))


def _name(toolchain: Toolchain) -> str:
    return toolchain.target


def _least_machine(toolchain: Toolchain) -> str:
    return re.sub(r"^cpu:|-v\d", "", toolchain.target)


def _distance_from_host(toolchain: Toolchain) -> tuple[bool, bool, str]:
    """The least of these is a target that this machine runs, if any is."""
    is_foreign = _least_machine(toolchain) != host_machine()
    return is_foreign, toolchain.target != find_toolchain("cpu").target, toolchain.target


def _find(
    image: Image, toolchain: Toolchain, call: Call, job: CompileJob, failures: list[Failure]
) -> tuple[Specialisation, EdgeGraph] | None:
    for key in job.cache_keys():
        for entry in entries_in(image, key):
            specialisation = Specialisation.from_stored(entry)
            if graph := verify(call, specialisation, toolchain.backend, failures):
                return specialisation, graph
    return None


def _aliases(graph: EdgeGraph) -> Iterator[Alias]:
    for edge, value in zip(graph.edges, graph.values, strict=True):
        match edge.target:
            case ("function", fingerprint):  # and not a generated method, which has none
                name, _ = alias(value)
                yield name, fingerprint
        # A key may name one of Numba's functions, even one that the code never calls.
        function = vars(value).get("__wrapped__") if _has_function(value) else None
        if isinstance(function, FunctionType):
            yield alias(function)


def _has_function(value: object) -> bool:
    return issubclass(type(value), Specialiser) and hasattr(value, "__dict__")
