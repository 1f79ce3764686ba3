"""Find the specialisation for a launch: in memory, else in the store, else by compiling it."""

from __future__ import annotations

import os
from _thread import RLock
from collections import namedtuple
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

from prelit.overloads import user_tables
from prelit_cache import fingerprint
from prelit_cache.digest import digest
from prelit_cache.edges import Edge, Trail, follow
from prelit_cache.events import Event, Phase, record
from prelit_cache.identity import live_identity, package_folder
from prelit_cache.store import default_store
from prelit_compiler.specialisation import Options, Specialisation
from prelit_compiler.values import CELL, describe, lineage

if TYPE_CHECKING:
    from prelit.call import Call
    from prelit_compiler.pipeline import Compilation
    from prelit_compiler.targets.interface import Target

_COMPILER_PACKAGES = ("prelit_llvm", "prelit_cache", "prelit_compiler")
_COMPILER_FILES = (
    ("llvmlite", "_version.py"),
    *(("prelit", name) for name in ("call.py", "plan.py", "specialise.py")),
)
#: What a key is the digest of.
Request = namedtuple("Request", "compiler target options source signature rank closure")
#: A stored variant's edges, and the trail that ends where one of them failed.
Failure = tuple[Sequence[Edge], Trail]

_locks = [RLock()]
if hasattr(os, "register_at_fork"):  # the thread that held it does not exist in the child
    os.register_at_fork(after_in_child=lambda: _locks.append(RLock()))


def compile_lock() -> RLock:
    """Held to compile or load, so that threads which need the same code make it once."""
    return _locks[-1]


def _present_identity(backend_package: str) -> str | None:
    folders = [package_folder(name) for name in (*_COMPILER_PACKAGES, backend_package)]
    files = [os.path.join(package_folder(package), name) for package, name in _COMPILER_FILES]
    return live_identity([*folders, *files])


@cache
def compiler_identity(backend_package: str) -> str:
    """A compiler that was upgraded under this process gets one that nothing is stored under."""
    return _present_identity(backend_package) or ""


def store_code(backend_package: str, key: str, variant: str, entry: object) -> None:
    """Store what was just compiled, unless the compiler's files have changed meanwhile."""
    if compiler_identity(backend_package) == _present_identity(backend_package):
        default_store().add_variant(key, variant, entry)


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
        tables = user_tables(self.backend)
        compilation = Compilation(call, len(call.ndrange), _options(call), target, tables)
        call.owner._keep_typed(compilation.instance)
        return compilation

    def find(self, call: Call, event: Event) -> tuple[Specialisation, Any, Trail]:
        """Return it, its loaded code, and what its edges lead to. `event` learns what was done."""
        with compile_lock(), Phase("verify", event):
            request = self._request(call)
            # Code that does not read all its closure's constants lies under a key without them.
            keys = list(dict.fromkeys([digest(tuple(request)), digest(request[:-1])]))
            failures: list[Failure] = []
            for key in keys:
                for specialisation, loaded in self._variants.get(key, ()):
                    if trail := self._replay(call, specialisation, failures):
                        return specialisation, loaded, trail
            stored = ((key, entry) for key in keys for entry in default_store().variants(key))
            for key, entry in stored:  # noqa: B007
                specialisation = Specialisation(*entry)
                fingerprint.learn(specialisation.aliases)
                if trail := self._replay(call, specialisation, failures):
                    self._fill(event, "loaded", call, "found in the store")
                    break
            else:
                compilation = self.compile(call)
                specialisation, trail = compilation.finish(), compilation.trail
                key = keys[0 if _reads_all(request, specialisation) else -1]
                with Phase("store"):
                    self._store(call, request, key, specialisation, event, failures)
            with Phase("load"):
                loaded = self.load(specialisation.code)
            self._variants.setdefault(key, []).insert(0, (specialisation, loaded))
            return specialisation, loaded, trail

    def _request(self, call: Call) -> Request:
        function = call.function
        cells = {name: follow(function, "cell", name) for name in function.__code__.co_freevars}
        return Request(
            compiler_identity(self.package),
            self.target,
            (*_options(call), __debug__),
            fingerprint.fingerprint(function),
            call.signature,
            len(call.ndrange),
            tuple((n, describe(x, CELL)) for n, x in cells.items() if type(x) in (bool, int, str)),
        )

    def _replay(
        self, call: Call, specialisation: Specialisation, failures: list[Failure]
    ) -> Trail | None:
        trail = Trail(call, describe)
        if trail.replay(specialisation.edges, user_tables(self.backend), lineage) is None:
            return trail
        failures.append((specialisation.edges, trail))
        return None

    def _store(
        self,
        call: Call,
        request: Request,
        key: str,
        specialisation: Specialisation,
        event: Event,
        failures: Sequence[Failure],
    ) -> None:
        from prelit.reasons import explain_compile

        variant = digest(specialisation.edges)
        store_code(self.package, key, variant, tuple(specialisation))
        reason, event.through = explain_compile(call, request, variant, failures)
        self._fill(event, "compiled", call, reason)
        if failures:
            invalidation = self._fill(Event("", call.name), "invalidated", call, reason)
            invalidation.through = event.through
            record(invalidation)

    def _fill(self, event: Event, kind: str, call: Call, reason: str) -> Event:
        event.kind, event.reason, event.target = kind, reason, self.target
        event.signature = ", ".join(map(show_argument, call.signature))
        return event


def _reads_all(request: Request, specialisation: Specialisation) -> bool:
    read = {key for parent, step, key, *_ in specialisation.edges if (parent, step) == (1, "cell")}
    return all(name in read for name, _ in request.closure)


def _options(call: Call) -> Options:
    return Options(call.owner.fastmath, call.owner.boundscheck)


def show_argument(argument: Any) -> str:
    (kind, *details), *parts = argument
    if kind == "array":
        dtype = details[0] if isinstance(details[0], str) else "struct"
        return f"{dtype}[{', '.join(':' * details[1])}]" + ("" if details[2] else " strided")
    if parts:
        return f"{kind}[{', '.join(map(show_argument, parts))}]"
    return str(details[0] if kind in ("number", "named", "dtype", "constant") else kind)
