"""The CPU never takes a device's address for one of its own."""

import numpy as np
import pytest

import prelit
import tools
from prelit_opencl.backend import OpenCLBackend


def test_the_cpu_refuses_a_device_array_that_is_passed_or_captured():
    table = np.ones(4)

    @prelit.kernel
    def look_up(out):
        out[prelit.global_index()] += table[prelit.global_index()]

    out = np.zeros(4)
    look_up(out, ndrange=4, backend="cpu")
    table = OpenCLBackend(library=tools.find("intel-opencl")).ones(4)
    with pytest.raises(TypeError, match="runs on 'cpu', but `table` is on 'opencl:0'"):
        look_up(out, ndrange=4, backend="cpu")
    with pytest.raises(TypeError, match="runs on 'cpu', but `out` is on 'opencl:0'"):
        look_up(table, ndrange=4, backend="cpu")
    assert out.tolist() == [1] * 4
