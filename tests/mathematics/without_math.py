"""A stand-in for a GPU: the CPU, with a target that has no mathematical library."""

import numpy as np

import prelit
from prelit_compiler.ir.scalars import FLOAT32, FLOAT64
from prelit_compiler.targets.cpu.target import CPUTarget
from prelit_cpu import CPUBackend, runnable_machines


class WithoutMath(CPUTarget):
    """It has only the functions in `kept`."""

    def __init__(self, kept=(), weak_float=FLOAT64):
        super().__init__(runnable_machines()[0])
        self.kept = kept
        self.weak_float = weak_float

    def has_math(self, name, scalar):
        return name in self.kept


class BackendWithoutMath(CPUBackend):
    def __init__(self, weak_float):
        super().__init__()
        self._toolchain.make_target = lambda for_image: WithoutMath(weak_float=weak_float)
        self._toolchain.target += f" without math, {weak_float.name}"  # for the store's keys


BACKEND = BackendWithoutMath(FLOAT64)
#: Its `math` operations on weak floats are computed in float32.
NARROW_BACKEND = BackendWithoutMath(FLOAT32)


def _apply(function, out, arguments):
    i = prelit.global_index()
    if len(arguments) == 1:
        out[i] = function(arguments[0][i])
    else:
        out[i] = function(arguments[0][i], arguments[1][i])


_KERNELS = {fastmath: prelit.kernel(fastmath=fastmath)(_apply) for fastmath in (False, True)}


def evaluate(function, *arguments, fastmath=False, backend=BACKEND):
    out = np.empty_like(arguments[0])
    _KERNELS[fastmath](function, out, arguments, ndrange=len(out), backend=backend)
    return out
