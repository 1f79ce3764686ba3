"""On the CPU a function gives the same bits in any lane, under any mask, and on any machine."""

import re

import numpy as np
import pytest

import prelit
from prelit_compiler.targets.cpu.machines import MACHINES
from prelit_cpu import CPUBackend, runnable_machines

from .math_table import FUNCTIONS, assert_same_bits, fill_column, tabulate
from .real_cases import each_float
from .reference_table import table


@prelit.kernel(fastmath=True)
def tabulate_unevenly(out, x, exponents):
    """Two columns in three are filled under a mask, and the rest from uniform arguments."""
    i = prelit.global_index()
    if i % 3:
        fill_column(out, x, exponents, i)
    elif i == 0:
        for j in range(0, len(exponents), 3):
            fill_column(out, x, exponents, j)


@each_float
@pytest.mark.parametrize("machine", runnable_machines()[:3])
def test_a_result_depends_on_its_arguments_alone(machine, dtype):
    x, exponents, of_routines, of_library = table(dtype)
    backend = CPUBackend(machine)
    launches = (tabulate, None), (tabulate, 1), (tabulate, 37), (tabulate_unevenly, None)
    for kernel, workgroup in launches:
        out = np.full_like(x, 77)
        kernel(out, x, exponents, ndrange=len(exponents), workgroup=workgroup, backend=backend)
        assert_same_bits(out, of_routines if MACHINES[machine].has_fma else of_library)


@each_float
def test_a_sequential_function_gives_the_c_librarys_bits(dtype):
    @prelit.function
    def tabulate_in_turn(out, x, exponents):
        for i in range(len(exponents)):
            fill_column(out, x, exponents, i)

    x, exponents, _, of_library = table(dtype)
    out = np.full_like(x, 77)
    tabulate_in_turn(out, x, exponents)
    assert_same_bits(out, of_library)


@pytest.mark.parametrize(
    ("machine", "vector_fma"),
    [
        ("x86-64-v3", r"vfmadd\w+ps.*ymm"),
        ("x86-64-v4", r"vfmadd\w+ps.*zmm"),
        ("aarch64", r"fmla.*4s"),
    ],
)
def test_the_routines_work_on_whole_vectors(machine, vector_fma):
    x = np.zeros((len(FUNCTIONS), 2), np.float32)
    compiled = tabulate.compile(x, x, x[0], ndrange=2, target=f"cpu:{machine}")
    assert not compiled.remarks
    assert re.search(vector_fma, compiled.code("native"))
