"""The kernel compilers that can be measured, and how each is given a private cache."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Stack:
    name: str
    #: Its top-level packages. Scripts import the first.
    packages: tuple[str, ...]
    cache_variable: str
    #: Further environment variables.
    settings: tuple[tuple[str, str], ...] = ()
    #: The kinds of event that the probe sees. Without any, the whole script is timed.
    counters: tuple[str, ...] = ()
    #: The file that logs those events, if the stack does not.
    logger: str = ""

    def environment(self, cache: Path) -> dict[str, str]:
        drivers = {variable: str(cache / variable.lower()) for variable in _DRIVER_CACHES}
        ours = {PRELIT.cache_variable: str(cache), self.cache_variable: str(cache)}
        return drivers | ours | dict(self.settings)


# Drivers cache what they build, so a cold start is cold only if their caches are empty too.
_DRIVER_CACHES = ("POCL_CACHE_DIR", "CUDA_CACHE_PATH", "NEO_CACHE_DIR")
_PARTS = ("abi", "cache", "compiler", "llvm", "cpu", "opencl", "oneapi", "cuda", "metal")

PRELIT = Stack(
    "prelit",
    ("prelit", *(f"prelit_{part}" for part in _PARTS)),
    "PRELIT_CACHE_DIR",
    counters=("compiled", "loaded", "invalidated", "inferred", "runtime_compiled"),
)
NUMBA = Stack(
    "numba",
    ("numba",),
    "NUMBA_CACHE_DIR",
    counters=("compiled", "loaded", "inferred"),
    logger="probe_numba.py",
)
WARP = Stack("warp", ("warp",), "WARP_CACHE_PATH")
TAICHI = Stack(
    "taichi",
    ("taichi",),
    "TI_OFFLINE_CACHE_FILE_PATH",
    # That check goes to the network, and writes in the home folder.
    (("TI_SKIP_VERSION_CHECK", "ON"),),
)
JAX = Stack(
    "jax",
    ("jax", "jaxlib"),
    "JAX_COMPILATION_CACHE_DIR",
    # By default it keeps only what took a second to compile, and a warm start would be a cold one.
    (("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0"),),
)
STACKS = {stack.name: stack for stack in (PRELIT, NUMBA, WARP, TAICHI, JAX)}
