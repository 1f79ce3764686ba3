"""What a launch does on a miss: compile, store, and say why. A warm start never imports this."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from prelit.call import Call
from prelit.overloads import user_tables
from prelit.reasons import Request, explain_compile
from prelit.specialise import Failure, Specialiser, compiler_identity, present_identity
from prelit_cache.digest import digest
from prelit_cache.edges import Trail
from prelit_cache.events import Event, Phase, record
from prelit_cache.store import default_store
from prelit_compiler.pipeline import Compilation
from prelit_compiler.specialisation import Specialisation
from prelit_compiler.targets.interface import Options


def compile_call(specialiser: Specialiser, call: Call) -> Compilation:
    with Phase("import"):
        target = specialiser.make_target()
    options, tables = (
        Options(call.owner.fastmath, call.owner.boundscheck),
        user_tables(specialiser.backend),
    )
    compilation = Compilation(call, len(call.ndrange), options, target, tables)
    call.owner._keep_typed(compilation.instance)
    return compilation


def compile_and_store(
    specialiser: Specialiser,
    call: Call,
    parts: tuple[Any, ...],
    event: Event,
    failures: Sequence[Failure],
) -> tuple[str, Specialisation, Trail]:
    """Return the key that the new specialisation lies under, itself, and its edges' values."""
    compilation = compile_call(specialiser, call)
    specialisation, request = compilation.finish(), Request(*parts)
    with Phase("store"):
        key = digest(parts if _reads_all(request, specialisation) else parts[:-1])
        variant = digest(specialisation.edges)
        store_code(specialiser.package, key, variant, specialisation.fields())
        event.reason, event.through = explain_compile(call, request, variant, failures)
    event.kind = "compiled"
    if failures:
        invalidation = Event("invalidated", event.name, event.signature, event.target, event.reason)
        invalidation.through = event.through
        record(invalidation)
    return key, specialisation, compilation.trail


def store_code(backend_package: str, key: str, variant: str, entry: object) -> None:
    """Store what was just compiled, unless the compiler's files have changed meanwhile."""
    if compiler_identity(backend_package) == present_identity(backend_package):
        default_store().add_variant(key, variant, entry)


def _reads_all(request: Request, specialisation: Specialisation) -> bool:
    read = {key for parent, step, key, *_ in specialisation.edges if (parent, step) == (1, "cell")}
    return all(name in read for name, _ in request.closure)
