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
    #: A pattern for the lines that it logs on standard output, which are no part of a result.
    own_output: str | None = None

    def environment(self, cache: Path) -> dict[str, str]:
        """A program may use other stacks too, and must reach none of the user's caches."""
        environment = {variable: str(cache / variable.lower()) for variable in _DRIVER_CACHES}
        for stack in (*STACKS.values(), self):
            environment |= {stack.cache_variable: str(cache), **dict(stack.variables)}
        return environment


def _from_probe(name: str) -> Stack:
    probe = import_module(f"{__package__}.{name}")
    return Stack(
        name,
        probe.PACKAGES,
        probe.CACHE_VARIABLE,
        variables=tuple(getattr(probe, "VARIABLES", {}).items()),
        counters=probe.COUNTERS,
        probe=probe.__file__,
        own_output=getattr(probe, "OWN_OUTPUT", None),
    )


PRELIT = _from_probe("prelit")
NUMBA = _from_probe("numba")
WARP = _from_probe("warp")
TAICHI = _from_probe("taichi")
JAX = _from_probe("jax")
STACKS = {stack.name: stack for stack in (PRELIT, NUMBA, WARP, TAICHI, JAX)}
#: Stands for the stack of a program that uses none.
PYTHON = Stack("python", (), PRELIT.cache_variable)

#: The compilers that have no probe, by a module that shows them to be in use.
UNOBSERVED = {
    "cupy": "CuPy",
    # Only a compile loads this one. Many libraries import `numba.cuda` just to look for a GPU.
    "numba.cuda.cudadecl": "Numba's CUDA target",
    "pycuda": "PyCUDA",
    "pyopencl": "PyOpenCL",
    "pytensor": "PyTensor",
    "pyximport": "Cython's pyximport",
    "tensorflow": "TensorFlow",
    "torch._dynamo": "torch.compile",
    "triton": "Triton",
}
