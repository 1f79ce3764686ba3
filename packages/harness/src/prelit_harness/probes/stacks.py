"""The kernel compilers that can be measured, and how each is given a private cache."""

from __future__ import annotations

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

# Drivers cache what they build, so a cold start is cold only if their caches are empty too.
_DRIVER_CACHES = ("POCL_CACHE_DIR", "CUDA_CACHE_PATH", "NEO_CACHE_DIR")


@dataclass(frozen=True)
class Stack:
    #: The package that scripts import.
    name: str
    #: All its top-level packages, whose imports are timed.
    packages: tuple[str, ...]
    cache_variable: str
    #: Further environment variables.
    variables: tuple[tuple[str, str], ...] = ()
    #: The kinds of event that its probe sees. Without any, the whole script is timed.
    counters: tuple[str, ...] = ()
    #: The file that the runner loads to see those events.
    probe: str | None = None

    def environment(self, cache: Path) -> dict[str, str]:
        drivers = {variable: str(cache / variable.lower()) for variable in _DRIVER_CACHES}
        # A script on another stack may import prelit too, and must not reach the user's store.
        stacks = {PRELIT.cache_variable: str(cache), self.cache_variable: str(cache)}
        return drivers | stacks | dict(self.variables)


def _from_probe(name: str) -> Stack:
    probe = import_module(f"{__package__}.{name}")
    counters = getattr(probe, "COUNTERS", ())
    return Stack(
        name,
        probe.PACKAGES,
        probe.CACHE_VARIABLE,
        variables=tuple(getattr(probe, "VARIABLES", {}).items()),
        counters=counters,
        probe=probe.__file__ if counters else None,
    )


PRELIT = _from_probe("prelit")
NUMBA = _from_probe("numba")
WARP = _from_probe("warp")
TAICHI = _from_probe("taichi")
JAX = _from_probe("jax")
STACKS = {stack.name: stack for stack in (PRELIT, NUMBA, WARP, TAICHI, JAX)}
