"""A module's SPIR-V does not depend on what the process generated before it."""

import struct

import pytest

from prelit_abi.errors import CompileError
from prelit_compiler.targets.gpu.spirv.labels import with_fresh_labels
from prelit_compiler.targets.gpu.spirv.target import SPIRVTarget

KERNEL = """
define spir_kernel void @kernel(ptr addrspace(1) %out, i32 %n) {
entry:
  %is_zero = icmp eq i32 %n, 0
  br i1 %is_zero, label %then, label %exit
then:
  store i32 1, ptr addrspace(1) %out
  br label %exit
exit:
  ret void
}
"""


def module(type_id, label_id):
    """A header, an OpTypeVoid and an OpLabel."""
    return struct.pack("9I", 0x07230203, 0, 0, 9, 0, 2 << 16 | 19, type_id, 2 << 16 | 248, label_id)


def test_one_kernel_gives_the_same_bytes_every_time():
    target = SPIRVTarget("opencl", None)
    assert len({target.generate(target.optimise(KERNEL)).content for _ in range(100)}) == 1


def test_a_module_with_a_stale_label_is_generated_again():
    modules = iter([module(2, 2), module(2, 2), module(3, 2)])
    assert with_fresh_labels(modules.__next__, "opencl") == module(3, 2)


def test_a_stale_label_is_never_handed_on(monkeypatch):
    monkeypatch.setattr("prelit_compiler.targets.gpu.spirv.labels._ATTEMPTS", 3)
    with pytest.raises(CompileError, match="one id to two things"):
        with_fresh_labels(lambda: module(2, 2), "opencl")
