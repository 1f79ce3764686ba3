"""What a launch does on a miss: compile, store, and say why. A warm start never imports this.

Importing it loads no compiler yet, as the miss may be refused.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from itertools import islice
from types import FunctionType
from typing import TYPE_CHECKING

from prelit.call import Call
from prelit.overloads import user_tables
from prelit.promotion_rules import rules_of
from prelit.reasons import Request, explain_compile, find_cause
from prelit.refusing import compiling_is_forbidden, refusal
from prelit.specialise import (
    Failure,
    Key,
    Specialiser,
    compiler_identity,
    compiler_paths,
    key_forms,
    may_write_needlessly,
    present_identity,
)
from prelit_abi.artefact import Specialisation
from prelit_abi.describe import CONSTANT, VARYING
from prelit_abi.errors import CompileError
from prelit_cache import IMPORTED_AT
from prelit_cache.digest import digest
from prelit_cache.edges import Trail
from prelit_cache.events import Event, Phase, record
from prelit_cache.keys.fingerprint import alias
from prelit_cache.keys.identity import has_changed
from prelit_cache.store.reader import default_store

if TYPE_CHECKING:
    from prelit_compiler.driver import Compilation
    from prelit_compiler.frontend.changes import Changes

#: The most compiles that are spent on finding out which changed numbers can go as data.
_ATTEMPTS = 12
#: By back-end package, the imports that had been made when its files were last found unchanged.
_checked_imports: dict[str, dict[int, object]] = {}


def compile_call(
    specialiser: Specialiser, call: Call, for_image: bool = False, changes: Changes | None = None
) -> Compilation:
    with Phase("import"):
        from prelit_compiler.driver import Compilation
        from prelit_compiler.targets.interface import Options

        target = specialiser.make_image_target() if for_image else specialiser.make_target()
    options, tables = (
        Options(call.owner.fastmath, call.owner.boundscheck),
        user_tables(specialiser.backend),
    )
    compilation = Compilation(call, len(call.ndrange), options, target, tables, changes)
    compilation.trail.extend(0, "promotion", rules_of(compilation.instance), CONSTANT, True)
    call.owner._keep_typed(compilation.instance)
    return compilation


def compile_and_store(
    specialiser: Specialiser,
    call: Call,
    parts: Key,
    event: Event,
    failures: Sequence[Failure],
) -> tuple[Key, Specialisation, Trail]:
    """Return the key that the new specialisation lies under, itself, and its edges' values."""
    request = Request(compiler_identity(specialiser.package), specialiser.target, *parts)
    if compiling_is_forbidden():
        subject = f"{event.name}({event.signature}) for {event.target}"
        raise refusal(subject, str(find_cause(call, request, failures)))
    specialisation, trail = _compile_with_changes(specialiser, call, parts)
    with Phase("store"):
        key, variant = key_of(parts, specialisation), digest(specialisation.edges)
        if _is_one_compiler(specialiser.package):
            _store(call.function, specialiser.store_name(key), variant, specialisation)
        event.reason, event.through = explain_compile(call, request, variant, failures)
    event.kind = "compiled"
    if failures:
        invalidation = Event("invalidated", event.name, event.signature, event.target, event.reason)
        invalidation.through = event.through
        record(invalidation)
    return key, specialisation, trail


def _compile_with_changes(
    specialiser: Specialiser, call: Call, request: Key
) -> tuple[Specialisation, Trail]:
    """Pass as data as many as possible of the captured numbers that have changed.

    The first compile takes them all for constants, so any error is the one that a new process
    would raise. Then all are tried as data, and a group that fails is tried in halves.
    """
    with Phase("import"):
        from prelit_compiler.frontend.changes import Changes, History, Place
        from prelit_compiler.ir.despecialised import NeedsConstant

    history = History(call.owner._last_edges, specialiser.edges_in_memory(request))
    plain = best = compile_call(specialiser, call, changes=(changes := Changes(history, ())))
    accepted: set[Place] = set()
    groups = [changes.places] if changes.places else []
    for attempt, group in enumerate(islice(groups, _ATTEMPTS)):
        # The first attempt also takes any that lie in arms which the constants left out.
        changes = Changes(history, accepted.union(group) if attempt else None)
        try:
            best = compile_call(specialiser, call, changes=changes)
            accepted.update(group)
        except (CompileError, NeedsConstant):
            if (middle := len(group) // 2) > 0:
                groups += group[:middle], group[middle:]
    specialisation = best.finish()
    if may_write_needlessly(specialisation, best.trail):
        return plain.finish(), plain.trail
    return specialisation, best.trail


def _store(function: FunctionType, key: str, variant: str, specialisation: Specialisation) -> None:
    store, own = default_store(), alias(function)
    store.add_variant(key, variant, specialisation.fields())
    store.add_to_index(function.__code__.co_filename, dict([own, (key, variant)]))


def _is_one_compiler(backend_package: str) -> bool:
    """Nothing is stored if part of the compiler may have come from other files."""
    imports = _compiler_imports(backend_package)
    if imports.keys() != _checked_imports.get(backend_package, {}).keys():
        if compiler_identity(backend_package) != present_identity(backend_package):
            return False
        _checked_imports[backend_package] = imports
    return True


def _compiler_imports(backend_package: str) -> dict[int, object]:
    """Each import or reload makes a spec, and only those can change the compiler that runs."""
    packages = "prelit", "llvmlite", backend_package
    modules = [module for name, module in sys.modules.copy().items() if name.startswith(packages)]
    specs = [getattr(module, "__spec__", None) for module in modules]
    return {id(spec): spec for spec in specs}


def store_shared_code(builder_package: str, key: str, code: object) -> None:
    """Its key has no compiler's identity, so it is enough that no file has changed."""
    if not has_changed(compiler_paths(builder_package), IMPORTED_AT):
        default_store().add_variant(key, "code", code)


def key_of(request: Key, specialisation: Specialisation) -> Key:
    read = {
        key
        for parent, step, key, mode, _ in specialisation.edges
        if (parent, step) == (1, "cell") and mode != VARYING
    }
    with_closure, without = key_forms(request)
    return with_closure if all(name in read for name, _ in request[-1]) else without
