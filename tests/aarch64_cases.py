"""Tests that are run twice on one store: here, to compile for AArch64, and then under emulation.

Emulating LLVM would take ten times as long. test_aarch64.py runs this file.
"""

import math
import os

import numpy as np
import pytest

import prelit
from agreement import compare
from prelit.testing import Conformance
from prelit_cache.events import Event
from prelit_cpu.backend import CPUBackend
from random_kernels import RandomKernel
from sampling import is_whole


class AlsoForArm(CPUBackend):
    def __init__(self):
        super().__init__()
        self._arm = self.specialiser("aarch64")
        self._arm.load = lambda code: None

    def launch(self, call):
        self._arm.find(call, Event("", call.name))
        return super().launch(call)


BACKEND = CPUBackend() if os.uname().machine == "aarch64" else AlsoForArm()


@pytest.mark.sampled(per_group=1)
class TestSuite(Conformance):
    backend = BACKEND


@pytest.mark.parametrize("number", range(40 if is_whole() else 2))
def test_a_generated_kernel_agrees_with_the_interpreter(number):
    compare(RandomKernel(f"arm:{number}"), BACKEND)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_routines_take_small_and_huge_arguments(dtype):
    @prelit.kernel
    def waves(out, x):
        i = prelit.global_index()
        out[i] = math.exp(math.sin(x[i]))

    x = np.geomspace(1e-3, 1e37, 21, dtype=dtype)
    out = np.zeros_like(x)
    waves(out, x, ndrange=len(x), backend=BACKEND)
    np.testing.assert_allclose(out, np.exp(np.sin(x)), rtol=8 * np.finfo(dtype).eps)
