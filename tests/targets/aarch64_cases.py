"""Tests that are run twice on one store: here, to compile for AArch64, and then under emulation.

Emulating LLVM would take ten times as long. test_aarch64.py runs this file.
"""

import os

import numpy as np
import pytest

import prelit
from prelit.dispatch.lookup import CodeCache
from prelit.testing import Conformance
from prelit_cache.events import Event
from prelit_compiler.targets.cpu.machines import MACHINES
from prelit_cpu import CPUBackend, runnable_machines
from prelit_test_support.generated.agreement import compare
from prelit_test_support.generated.random_kernels import RandomKernel
from prelit_test_support.sampling import is_whole

from ..mathematics.math_table import assert_same_bits, tabulate
from .row_loops import assert_counts_agree, assert_walks_agree, numbers, with_gaps


class AlsoForArm(CPUBackend):
    def __init__(self):
        super().__init__()
        self._arm = CodeCache(self.toolchain("aarch64"), load=lambda _: None)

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


def depth(n):
    return 0 if n == 0 else depth(n - 1) + 1


@prelit.function
def depths(count, step):
    found = np.zeros(count, np.int64)
    for n in range(count):
        try:
            found[n] = depth(n * step)
        except RecursionError:
            found[n] = -1
    return found


def test_calls_find_the_end_of_the_stack():
    assert depths(3, 1000, backend=BACKEND).tolist() == [0, 1000, 2000]
    assert depths(3, -1, backend=BACKEND).tolist() == [0, -1, -1]


def test_windows_and_queues():
    assert_walks_agree(with_gaps, BACKEND, lambda: (numbers(45, "f4"), numbers(45, "f4")))
    assert_counts_agree(BACKEND, "i4", 9)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_routines_give_the_bits_that_are_measured_against_mpmath(dtype):
    with np.load(f"{os.environ['MATH_TABLES']}/{dtype}.npz") as table:
        x, exponents, of_routines, of_library = table.values()
    out = np.full_like(x, 77)
    tabulate(out, x, exponents, ndrange=len(exponents), backend=BACKEND)
    assert_same_bits(out, of_routines if MACHINES[runnable_machines()[0]].has_fma else of_library)
