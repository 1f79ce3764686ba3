"""The CPU never takes a device's address for one of its own."""

import pickle

import numpy as np
import pytest

import prelit
from prelit_opencl.backend import OpenCLBackend
from prelit_test_support import tools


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


def test_a_pickled_kernel_cannot_write_to_its_copy_of_a_device_array(monkeypatch):
    gpu = OpenCLBackend(library=tools.find("intel-opencl"))
    monkeypatch.setitem(prelit.backends._instances, gpu.label, gpu)
    table, out = gpu.ones(4), gpu.zeros(4)

    @prelit.kernel
    def read(out):
        out[prelit.global_index()] = table[prelit.global_index()]

    @prelit.kernel
    def write(out):
        table[prelit.global_index()] = out[prelit.global_index()]

    pickle.loads(pickle.dumps(read))(out, ndrange=4)
    assert out.to_numpy().tolist() == [1] * 4
    with pytest.raises(ValueError, match="writes to `table`, which is read-only"):
        pickle.loads(pickle.dumps(write))(out, ndrange=4)
