"""Neighbouring work-items use vector accesses on every machine."""

import re

import numpy as np
import pytest

from prelit_compiler.language import global_index
from prelit_compiler.targets.native.machines import MACHINES

X = np.zeros(8, np.float32)


def saxpy(y, a, x):
    i = global_index()
    y[i] = a * x[i] + y[i]


@pytest.mark.parametrize("machine", MACHINES)
def test_saxpy_has_vector_loads_and_no_gather(compiled, machine):
    result = compiled(saxpy, X, 2.0, X, machine=machine)
    llvm, vector = result.program.text(), f"<{MACHINES[machine].lanes} x float>"
    assert len(re.findall(f"load {vector}|{vector} @llvm.masked.load", llvm)) >= 2
    assert f"fmul {vector}" in llvm
    assert not re.search("gather|scatter", llvm)
    assert result.remarks == []


def test_a_strided_array_is_gathered_with_a_remark(compiled):
    result = compiled(saxpy, X, 2.0, X[::2], machine="x86-64-v4")
    assert "llvm.masked.gather" in result.program.text()
    (remark,) = result.remarks
    assert remark.startswith(f"{__file__}:{saxpy.__code__.co_firstlineno + 2}: gather")
