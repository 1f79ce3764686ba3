"""What a launch does on a miss: compile, store, and say why. A warm start never imports this.

Importing it loads no compiler yet, as the miss may be refused.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING

from prelit.backends import Toolchain
from prelit.dispatch import user_tables
from prelit.dispatch.call import NUMPY_RELEASE, Call
from prelit.dispatch.explain import explain_compile, find_cause
from prelit.dispatch.identity import Installation, compiler_identity, installation
from prelit.dispatch.keys import (
    Failure,
    as_served,
    key_of,
    may_write_needlessly,
)
from prelit.dispatch.promotion_rules import rules_of
from prelit.dispatch.provenance import ALL_FILES, add_to_provenance, imported_files
from prelit.runtime.permission import compiling_is_forbidden, refusal
from prelit.runtime.pool import thread_pool
from prelit_abi.artefact import Binary, CompileJob, Specialisation
from prelit_abi.describe import CONSTANT
from prelit_abi.errors import CompileError
from prelit_cache.digest import digest
from prelit_cache.edges import Edge, EdgeGraph
from prelit_cache.events import Event, Phase, record
from prelit_cache.keys import alias
from prelit_cache.store.reader import default_store

if TYPE_CHECKING:
    from prelit_compiler.driver import Compilation
    from prelit_compiler.frontend.changes import Changes

#: The most compiles that are spent on finding out which changed numbers can go as data.
_ATTEMPTS = 12
#: For generating code. A quarter of that work holds llvmlite's lock, so more would only wait.
_MOST_THREADS = 4
#: By back-end package, the imports that had been made when its files were last found unchanged.
_checked_imports: dict[str, dict[int, object]] = {}
#: The names of the objects that this process has stored.
_own_objects: set[str] = set()


def compile_call(
    toolchain: Toolchain,
    call: Call,
    job: CompileJob,
    for_image: bool = False,
    changes: Changes | None = None,
) -> Compilation:
    with Phase("import"):
        from prelit_compiler.driver import Compilation

        target = toolchain.make_target(for_image=for_image)
    tables = user_tables(toolchain.backend)
    compilation = Compilation(call, job, target, tables, changes, call.describe_value)
    rules = rules_of(compilation.instance, NUMPY_RELEASE)
    compilation.graph.extend(0, "promotion", rules, CONSTANT, True)
    call.owner._keep_typed(compilation.instance)
    return compilation


def compile_and_store(
    toolchain: Toolchain,
    call: Call,
    job: CompileJob,
    event: Event,
    failures: Sequence[Failure],
    earlier_edges: Sequence[Sequence[Edge]],
) -> tuple[Specialisation, EdgeGraph]:
    """`earlier_edges` are those of each variant that this process has used for the job."""
    identity = compiler_identity(toolchain.package)
    if compiling_is_forbidden():
        subject = f"{event.name}({event.signature}) for {event.target}"
        raise refusal(subject, str(find_cause(call, identity, job, failures)))
    objects = _StoredObjects(toolchain.package, job.target)
    specialisation, graph = _compile_with_changes(toolchain, call, job, earlier_edges, objects)
    job = as_served(job, graph)
    with Phase("store"):
        variant = digest(specialisation.edges)
        if _is_one_compiler(toolchain.package):
            store, key = default_store(), key_of(job, graph)
            source, compiler = call.function.__code__.co_filename, installation(toolchain.package)
            store.add_variant(name := key.name_in_store(identity), variant, specialisation.stored())
            store.add_to_index(source, dict([alias(call.function)]))
            # Nothing tells which files another process imported to make an object.
            used = ALL_FILES if objects.has_found_foreign else imported_files(compiler)
            entries = {key.name_in_image(): f"{name}/{variant}"}
            add_to_provenance(store, source, compiler, used, entries)
        event.reason, event.through = explain_compile(call, identity, job, variant, failures)
    event.kind = "compiled"
    if failures:
        invalidation = Event("invalidated", event.name, event.signature, event.target, event.reason)
        invalidation.through = event.through
        record(invalidation)
    return specialisation, graph


def _compile_with_changes(
    toolchain: Toolchain,
    call: Call,
    job: CompileJob,
    earlier_edges: Sequence[Sequence[Edge]],
    objects: _StoredObjects,
) -> tuple[Specialisation, EdgeGraph]:
    """Pass as data as many as possible of the captured numbers that have changed.

    The first compile takes them all for constants, so any error is the one that a new process
    would raise. Then all are tried as data, and a group that fails is tried in halves.
    """
    with Phase("import"):
        from prelit_llvm.loading import loading_llvm
    with Phase("import"), loading_llvm():
        import prelit_compiler.driver  # noqa: F401
        from prelit_compiler.frontend.changes import Changes, History, Place
        from prelit_compiler.ir.despecialised import NeedsConstant

    history = History(call.owner._last_edges, earlier_edges)
    changes = Changes(history, allowed=())
    plain = best = compile_call(toolchain, call, job, changes=changes)
    accepted: set[Place] = set()
    groups = [changes.places] if changes.places else []
    for attempt, group in enumerate(islice(groups, _ATTEMPTS)):
        # The first attempt allows all, also numbers in branches that the constants ruled out.
        changes = Changes(history, accepted.union(group) if attempt else None)
        try:
            best = compile_call(toolchain, call, job, changes=changes)
            accepted.update(group)
        except (CompileError, NeedsConstant):
            if (middle := len(group) // 2) > 0:
                groups += group[:middle], group[middle:]
    threads = min(thread_pool().size, _MOST_THREADS) if best.has_callees else 1
    specialisation = best.finish(objects, threads)
    if may_write_needlessly(specialisation, best.graph):
        return plain.finish(objects, threads), plain.graph
    return specialisation, best.graph


class _StoredObjects:
    """A function's LLVM text is the key of its code, which so needs no edges and is never stale."""

    def __init__(self, backend_package: str, target: str) -> None:
        self._package, self._target = backend_package, target
        #: Whether `find` has given out one that this process did not make.
        self.has_found_foreign = False

    def find(self, llvm: str) -> Binary | None:
        stored = default_store().read_object(name := self._name(llvm))
        self.has_found_foreign |= bool(stored) and name not in _own_objects
        return Binary(**dict(stored)) if stored else None

    def keep(self, llvm: str, binary: Binary) -> None:
        if _is_one_compiler(self._package):
            default_store().write_object(name := self._name(llvm), binary.stored())
            _own_objects.add(name)

    def _name(self, llvm: str) -> str:
        return digest((compiler_identity(self._package), self._target, llvm))


def _is_one_compiler(backend_package: str) -> bool:
    """Nothing is stored if part of the compiler may have come from other files."""
    imports = _compiler_imports(backend_package)
    if imports.keys() != _checked_imports.get(backend_package, {}).keys():
        identity = compiler_identity(backend_package)
        if not identity or identity != Installation(backend_package).identity:
            return False
        _checked_imports[backend_package] = imports
    return True


def _compiler_imports(backend_package: str) -> dict[int, object]:
    """Each import or reload makes a spec, and only those can change the compiler that runs."""
    packages = "prelit", "llvmlite", backend_package
    modules = [module for name, module in sys.modules.copy().items() if name.startswith(packages)]
    specs = [getattr(module, "__spec__", None) for module in modules]
    return {id(spec): spec for spec in specs}
