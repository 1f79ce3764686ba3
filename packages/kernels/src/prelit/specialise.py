"""Find the specialisation for a launch: in memory, a package image or the store, or compile it."""

from __future__ import annotations

import os
from _thread import RLock
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

from prelit.call import is_writable
from prelit.overloads import user_tables
from prelit_abi.artefact import Specialisation
from prelit_abi.describe import CELL, VARYING, describe, lineage
from prelit_cache import IMPORTED_AT
from prelit_cache.digest import digest, encode
from prelit_cache.edges import Edge, Trail, follow
from prelit_cache.events import Event, Phase
from prelit_cache.images import find_images
from prelit_cache.keys import fingerprint
from prelit_cache.keys.identity import content_identity, package_folder
from prelit_cache.store.reader import default_store

if TYPE_CHECKING:
    from prelit.call import Call
    from prelit_compiler.targets.interface import Target

_COMPILER_PACKAGES = ("prelit_llvm", "prelit_cache", "prelit_abi", "prelit_compiler")
_COMPILER_FILES = (
    ("llvmlite", "_version.py"),
    *(("prelit", name) for name in ("call.py", "compiling.py", "specialise.py")),
)
#: A stored variant's edges, and the trail that ends where one of them failed.
Failure = tuple[Sequence[Edge], Trail]
Key = tuple[Any, ...]

_locks = [RLock()]
if hasattr(os, "register_at_fork"):  # the thread that held it does not exist in the child
    os.register_at_fork(after_in_child=lambda: _locks.append(RLock()))


def compile_lock() -> RLock:
    """Held to compile or load, so that threads which need the same code make it once."""
    return _locks[-1]


def compiler_paths(backend_package: str) -> list[str]:
    """The files and folders of a back-end's compiler."""
    folders = [package_folder(name) for name in (*_COMPILER_PACKAGES, backend_package)]
    return folders + [f"{package_folder(package)}/{name}" for package, name in _COMPILER_FILES]


def present_identity(backend_package: str) -> str | None:
    return content_identity(compiler_paths(backend_package), IMPORTED_AT)


@cache
def compiler_identity(backend_package: str) -> str:
    """A compiler that was upgraded under this process gets one that nothing is stored under."""
    return present_identity(backend_package) or ""


class Specialiser:
    """The caching that back-ends share. A subclass says what to compile for, and how to load.

    `image_targets` are those whose code it can run from a package image, best first; by default,
    its own.
    """

    #: Whether this host can load what `make_image_target` generates.
    loads_images = True

    def __init__(
        self, backend: str, package: str, target: str, image_targets: Sequence[str] = ()
    ) -> None:
        self.backend = backend
        self.package = package
        self.target = target
        self.image_targets = tuple(image_targets) or (target,)
        self._variants: dict[bytes, list[tuple[Specialisation, Any]]] = {}

    def make_target(self) -> Target:
        """Import the compiler's target. Only a compile calls this."""
        raise NotImplementedError

    def make_image_target(self) -> Target:
        """The target for a package image, whose code must not depend on the host that builds it."""
        return self.make_target()

    def load(self, code: Any) -> Any:
        """Make the target's code ready to launch."""
        raise NotImplementedError

    def find(self, call: Call, event: Event) -> tuple[Specialisation, Any, Trail]:
        """Return it, its loaded code, and what its edges lead to. `event` learns what was done."""
        with compile_lock(), Phase("verify", event):
            request = request_of(call)
            failures: list[Failure] = []
            for key in key_forms(request):
                for specialisation, loaded in self._variants.get(encode(key), ()):
                    if trail := self.replay(call, specialisation, failures):
                        call.owner._last_edges = specialisation.edges
                        return specialisation, loaded, trail
            event.signature = ", ".join(map(show_argument, call.signature))
            event.target = self.target
            for key, entry, target, place in self._stored(call, request):  # noqa: B007
                specialisation = Specialisation(*entry)
                fingerprint.learn(specialisation.aliases)
                if trail := self.replay(call, specialisation, failures):
                    event.kind, event.target, event.reason = "loaded", target, f"found in {place}"
                    break
            else:
                with Phase("import"):
                    from prelit.compiling import compile_and_store
                key, specialisation, trail = compile_and_store(self, call, request, event, failures)
            with Phase("load"):
                loaded = self.load(specialisation.code)
            self._variants.setdefault(encode(key), []).insert(0, (specialisation, loaded))
            call.owner._last_edges = specialisation.edges
            return specialisation, loaded, trail

    def edges_in_memory(self, request: Key) -> list[tuple[Edge, ...]]:
        """Those of each variant that this process has used for the request."""
        variants = [x for key in key_forms(request) for x in self._variants.get(encode(key), ())]
        return [specialisation.edges for specialisation, _ in variants]

    def _stored(self, call: Call, request: Key) -> Iterator[tuple[Key, Any, str, str]]:
        """Yield the candidates, each with its key, its target and the place that holds it."""
        images = call.images or find_images(call.function.__module__)
        for image in images if self.loads_images else ():
            for target in self.image_targets:
                for key in key_forms(request):
                    for entry in image.read(image_name(target, key)):
                        yield key, entry, target, f"the package image of {image.package}"
            image.check_index()
        store, source = default_store(), call.function.__code__.co_filename
        for key in key_forms(request):
            for entry in store.variants(self.store_name(key), source):
                yield key, entry, self.target, "the store"

    def store_name(self, key: Key) -> str:
        return digest((compiler_identity(self.package), self.target, *key))

    def replay(
        self, call: Call, specialisation: Specialisation, failures: list[Failure]
    ) -> Trail | None:
        """Return what the edges lead to if they all hold, and else add to `failures`."""
        trail = Trail(call, describe)
        if trail.replay(specialisation.edges, user_tables(self.backend), lineage) is None:
            return None if may_write_needlessly(specialisation, trail) else trail
        failures.append((specialisation.edges, trail))
        return None


def may_write_needlessly(specialisation: Specialisation, trail: Trail) -> bool:
    """Whether an array is read-only, and code with constants for its numbers might not write it."""
    if not any(mode == VARYING for _, _, _, mode, _ in specialisation.edges):
        return False
    return not all(is_writable(trail.values[number]) for number in specialisation.written)


def request_of(call: Call) -> Key:
    """What a launch asks for, of any compiler and target. `reasons.Request` names the parts."""
    function = call.function
    cells = {name: follow(function, "cell", name) for name in function.__code__.co_freevars}
    return (
        (call.owner.fastmath, call.owner.boundscheck, __debug__),
        fingerprint.fingerprint(function),
        call.signature,
        len(call.ndrange),
        tuple((n, describe(x, CELL)) for n, x in cells.items() if type(x) in (bool, int, str)),
    )


def key_forms(request: Key) -> tuple[Key, Key]:
    """Code that does not read all its closure's constants lies under a key without them."""
    return request, request[:-1]


def image_name(target: str, key: Key) -> str:
    """The image's version stands in for the compiler's identity."""
    return digest((target, *key))


def show_argument(argument: Any) -> str:
    (kind, *details), *parts = argument
    if kind == "array":
        dtype = details[0] if isinstance(details[0], str) else "struct"
        return f"{dtype}[{', '.join(':' * details[1])}]" + ("" if details[2] else " strided")
    if kind == "record":  # its first part is its class, described by the names of its bases
        ((_, bases, _),), *parts = parts
        return f"{bases[0]}({', '.join(map(show_argument, parts))})"
    if parts:
        return f"{kind}[{', '.join(map(show_argument, parts))}]"
    return str(details[0] if kind in ("number", "named", "dtype", "constant") else kind)
