"""Find the specialisation for a launch: in memory, else in the store, else by compiling it."""

from __future__ import annotations

import os
from _thread import RLock
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

from prelit.overloads import user_tables
from prelit_cache import fingerprint
from prelit_cache.digest import digest
from prelit_cache.edges import Edge, Trail, follow
from prelit_cache.events import Event, Phase, record
from prelit_cache.identity import content_identity, package_folder
from prelit_cache.store import default_store
from prelit_compiler.specialisation import Options, Specialisation
from prelit_compiler.values import CELL, describe, lineage

if TYPE_CHECKING:
    from prelit.call import Call
    from prelit_compiler.pipeline import Compilation
    from prelit_compiler.targets.interface import Target

_COMPILER_PACKAGES = ("prelit_llvm", "prelit_cache", "prelit_compiler")
_locks = [RLock()]
if hasattr(os, "register_at_fork"):  # the thread that held it does not exist in the child
    os.register_at_fork(after_in_child=lambda: _locks.append(RLock()))


def compile_lock() -> RLock:
    """Held to compile or load, so that threads which need the same code make it once."""
    return _locks[-1]


@cache
def compiler_identity(backend_package: str) -> str:
    folders = [package_folder(name) for name in (*_COMPILER_PACKAGES, backend_package)]
    return content_identity([*folders, os.path.join(package_folder("llvmlite"), "_version.py")])


class Specialiser:
    """The caching that back-ends share. A subclass says what to compile for, and how to load."""

    def __init__(self, backend: str, package: str, target: str) -> None:
        self.backend = backend
        self.package = package
        self.target = target
        self._variants: dict[str, list[tuple[Specialisation, Any]]] = {}

    def make_target(self) -> Target:
        """Import the compiler's target. Only a compile calls this."""
        raise NotImplementedError

    def load(self, code: Any) -> Any:
        """Make the target's code ready to launch."""
        raise NotImplementedError

    def compile(self, call: Call) -> Compilation:
        with Phase("import"):
            from prelit_compiler.pipeline import Compilation

            target = self.make_target()
        return Compilation(
            call, len(call.ndrange), _options(call), target, user_tables(self.backend)
        )

    def find(self, call: Call, event: Event) -> tuple[Specialisation, Any, Trail]:
        """Return it, its loaded code, and what its edges lead to. `event` learns what was done."""
        with compile_lock(), Phase("verify", event):
            key = self._key(call)
            variants = self._variants.setdefault(key, [])
            failures: list[tuple[Edge, Trail]] = []
            for specialisation, loaded in variants:
                if trail := self._replay(call, specialisation, failures):
                    return specialisation, loaded, trail
            for entry in default_store().variants(key):
                specialisation = Specialisation(*entry)
                fingerprint.learn(specialisation.aliases)
                if trail := self._replay(call, specialisation, failures):
                    self._explain(event, "loaded", call, "found in the store")
                    break
            else:
                specialisation, trail = self._compile_and_store(call, key, event, failures)
            with Phase("load"):
                variants.insert(0, (specialisation, self.load(specialisation.code)))
            return *variants[0], trail

    def _key(self, call: Call) -> str:
        function = call.function
        cells = [follow(function, "cell", name) for name in function.__code__.co_freevars]
        constants = [describe(x, CELL) if isinstance(x, int | str) else None for x in cells]
        return digest(
            (
                (compiler_identity(self.package), self.target, tuple(_options(call)), __debug__),
                (fingerprint.fingerprint(function), constants, call.signature, len(call.ndrange)),
            )
        )

    def _replay(
        self, call: Call, specialisation: Specialisation, failures: list[tuple[Edge, Trail]]
    ) -> Trail | None:
        trail = Trail(call, describe)
        failed = trail.replay(specialisation.edges, user_tables(self.backend), lineage)
        if failed is None:
            return trail
        failures.append((failed, trail))
        return None

    def _compile_and_store(
        self, call: Call, key: str, event: Event, failures: Sequence[tuple[Edge, Trail]]
    ) -> tuple[Specialisation, Trail]:
        compilation = self.compile(call)
        specialisation = compilation.finish()
        with Phase("store"):
            default_store().add_variant(key, digest(specialisation.edges), tuple(specialisation))
        reason = "nothing is stored for this source, these argument types and this compiler"
        if failures:
            from prelit.reasons import explain_failure

            # The variant that held longest is the one that the change most likely hit.
            reason = explain_failure(*max(failures, key=lambda failure: len(failure[1].edges)))
            record(self._explain(Event("", call.name), "invalidated", call, reason))
        self._explain(event, "compiled", call, reason)
        return specialisation, compilation.trail

    def _explain(self, event: Event, kind: str, call: Call, reason: str) -> Event:
        event.kind, event.reason, event.target = kind, reason, self.target
        event.signature = ", ".join(map(_show, call.signature))
        return event


def _options(call: Call) -> Options:
    return Options(call.owner.fastmath, call.owner.boundscheck)


def _show(argument: Any) -> str:
    (kind, *details), *parts = argument
    if kind == "array":
        dtype = details[0] if isinstance(details[0], str) else "struct"
        return f"{dtype}[{', '.join(':' * details[1])}]" + ("" if details[2] else " strided")
    if parts:
        return f"{kind}[{', '.join(map(_show, parts))}]"
    return str(details[0] if kind in ("number", "named", "dtype", "constant") else kind)
