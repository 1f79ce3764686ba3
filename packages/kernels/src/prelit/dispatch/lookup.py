"""Find the code for a call: in memory, a package image or the store, or else compile it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from prelit.backends import Toolchain
from prelit.dispatch.call import Call
from prelit.dispatch.identity import installation
from prelit.dispatch.keys import (
    Failure,
    as_served,
    entries_in,
    job_of,
    key_of,
    verify,
)
from prelit.dispatch.provenance import verified_provenance
from prelit.runtime.loader import compile_lock
from prelit_abi.artefact import CompileJob, Sections, Specialisation, show_signature
from prelit_cache import YoungCollections
from prelit_cache.digest import encode
from prelit_cache.edges import EdgeGraph
from prelit_cache.events import Event, Phase
from prelit_cache.images import find_images
from prelit_cache.keys import learn
from prelit_cache.store.reader import default_store


class Variant:
    """A specialisation that this process has loaded, and what its back-end made of it."""

    def __init__(self, specialisation: Specialisation, graph: EdgeGraph, loaded: Any) -> None:
        self.specialisation = specialisation
        self.edges = tuple(graph.edges)
        self.loaded = loaded


class CodeCache:
    """The code that one back-end has loaded. `load` makes a specialisation ready to launch."""

    def __init__(self, toolchain: Toolchain, load: Callable[[Specialisation], Any]) -> None:
        self._toolchain = toolchain
        self._load = load
        self._variants: dict[bytes, list[Variant]] = {}

    def find(self, call: Call, event: Event) -> tuple[Variant, EdgeGraph]:
        """Return the code, and what its edges lead to now. `event` learns what was done."""
        with compile_lock(), Phase("verify", event), YoungCollections():
            job = job_of(call, self._toolchain.target)
            failures: list[Failure] = []
            for variant in self._in_memory(job):
                if graph := verify(call, variant.specialisation, self._toolchain.backend, failures):
                    break
            else:
                event.signature, event.target = show_signature(job.signature), job.target
                specialisation, graph = self._load_or_compile(call, job, event, failures)
                if (served := as_served(job, graph)) is not job:
                    event.signature = show_signature(served.signature)
                with Phase("load"):
                    variant = Variant(specialisation, graph, self._load(specialisation))
                self._variants.setdefault(_exact(key_of(served, graph)), []).insert(0, variant)
            call.owner._last_edges = variant.edges
            return variant, graph

    def is_shipped(self, call: Call) -> bool:
        """Whether a package image lists code for such a call, which may yet be out of date."""
        jobs = [job_of(call, target) for target in self._toolchain.image_targets]
        names = [key.name_in_image() for job in jobs for key in job.cache_keys()]
        return any(any(map(x.lists, names)) for x in find_images(call.function.__module__))

    def _in_memory(self, job: CompileJob) -> list[Variant]:
        return [each for key in job.cache_keys() for each in self._variants.get(_exact(key), ())]

    def _load_or_compile(
        self, call: Call, job: CompileJob, event: Event, failures: list[Failure]
    ) -> tuple[Specialisation, EdgeGraph]:
        for entry, target, place in self._stored(call, job):
            specialisation = Specialisation.from_stored(entry)
            learn(specialisation.aliases)
            if graph := verify(call, specialisation, self._toolchain.backend, failures):
                event.kind, event.target, event.reason = "loaded", target, f"found in {place}"
                return specialisation, graph
        with Phase("import"):
            from prelit.dispatch.compile import compile_and_store
        earlier_edges = [variant.edges for variant in self._in_memory(job)]
        return compile_and_store(self._toolchain, call, job, event, failures, earlier_edges)

    def _stored(self, call: Call, job: CompileJob) -> Iterator[tuple[Sections, str, str]]:
        """Yield each candidate with its target and the place that holds it."""
        if targets := self._toolchain.image_targets:
            draft = call.draft_image
            for image in [draft] if draft else find_images(call.function.__module__):
                for target in targets:
                    for key in job.for_target(target).cache_keys():
                        for entry in entries_in(image, key):
                            yield entry, target, f"the package image of {image.package}"
                image.check_index()
        for entry in self._in_store(call.function.__code__.co_filename, job):
            yield entry, job.target, "the store"

    def _in_store(self, source: str, job: CompileJob) -> Iterator[Sections]:
        """Those that the source's provenance names come first, as they need no whole identity."""
        store, compiler = default_store(), installation(self._toolchain.package)
        tried = {}
        if provenance := verified_provenance(store, source, compiler):
            for key in job.cache_keys():
                name, _, variant = provenance.entries.get(key.name_in_image(), "").partition("/")
                if variant and (entry := store.variant(name, variant)):
                    tried[name] = variant
                    yield entry
        for key in job.cache_keys():
            name = key.name_in_store(compiler.identity)
            yield from store.variants(name, but=tried.get(name))


def _exact(key: CompileJob) -> bytes:
    """Jobs are compared by their bytes, since 1 == True in a tuple."""
    return encode(tuple(key))
