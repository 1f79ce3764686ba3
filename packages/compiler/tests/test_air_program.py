"""The passes from LLVM IR to a metallib, on hand-written kernels."""

import struct

import numpy as np
import pytest

from prelit_abi.errors import CompileError
from prelit_compiler.targets.gpu.air.program import AIRProgram
from prelit_test_support.gpus.executor import air, runtime
from prelit_test_support.gpus.metallib_reader import read_metallib
from prelit_test_support.llvm_14 import through_llvm_14

# The block has an array's address, an integer and a float.
KERNEL = """
declare <3 x i32> @prelit.position.threadgroup_position_in_grid()
declare <3 x i32> @prelit.position.thread_position_in_threadgroup()
declare i32 @air.atomic.local.add.u.i32(ptr addrspace(3), i32, i32, i32, i1)
declare float @sinf(float)
define void @kernel(ptr byval({{ [3 x i64] }}) align 8 %block, ptr addrspace(3) %local) {{
  %out = load ptr addrspace(1), ptr %block
  %second = getelementptr i8, ptr %block, i64 8
  %n = load i32, ptr %second
  %third = getelementptr i8, ptr %block, i64 16
  %x = load float, ptr %third
  {body}
  ret void
}}
"""


def bitcode_of(body):
    (kernel,) = read_metallib(AIRProgram(KERNEL.format(body=body)).metallib()).functions
    return kernel.bitcode


def run(body, dtype, count=1, groups=(1, 1, 1), size=(1, 1, 1)):
    output = runtime.device_array(np.zeros(count, dtype))
    library = air.compile_kernel(bitcode_of(body)).library
    runtime.Executable(library).run(struct.pack("Qqf4x", output.ctypes.data, -6, 2.5), groups, size)
    return output.tolist()


POSITIONS = """
  %group = call <3 x i32> @prelit.position.threadgroup_position_in_grid()
  %item = call <3 x i32> @prelit.position.thread_position_in_threadgroup()
  %again = call <3 x i32> @prelit.position.threadgroup_position_in_grid()
  %z = extractelement <3 x i32> %group, i32 2
  %y = extractelement <3 x i32> %item, i32 1
  %at = getelementptr [2 x i32], ptr addrspace(1) %out, i32 %z, i32 %y
  %same = extractelement <3 x i32> %again, i32 2
  %value = sub i32 %same, %y
  store i32 %value, ptr addrspace(1) %at
"""


def test_positions_become_arguments():
    assert run(POSITIONS, np.int32, 6, groups=(1, 1, 3), size=(1, 2, 1)) == [0, -1, 1, 0, 2, 1]
    assert (
        "@kernel({ [3 x i64] } addrspace(1)* noalias nocapture readonly align 8 %0,"
        " i8 addrspace(3)* %1, <3 x i32> %2, <3 x i32> %3)"
    ) in through_llvm_14(bitcode_of(POSITIONS))


def test_the_metadata_has_the_shape_of_apples():
    module = air.read_bitcode(bitcode_of(POSITIONS))
    lists = {
        name: [air.fields_of(module, node) for node in nodes]
        for name, nodes in module.named_metadata.items()
    }
    assert module.triple == "air64-apple-macosx14.0.0"
    assert lists["!air.version"] == [[2, 6, 0]]
    assert lists["!air.language_version"] == [["Metal", 3, 1, 0]]
    assert ["air.compile.fast_math_disable"] in lists["!air.compile_options"]
    assert lists["!llvm.module.flags"][:2] == [
        [2, "SDK Version", "[i32 14, i32 0]"],
        [7, "air.max_device_buffers", 31],
    ]
    ((name, stage, arguments),) = lists["!air.kernel"]
    assert (name, stage) == ("@kernel", [])
    assert [" ".join(map(str, fields)) for fields in arguments] == [
        "0 air.buffer air.location_index 0 1 air.read air.address_space 1 air.arg_type_size 24"
        " air.arg_type_align_size 8 air.arg_type_name Block air.arg_name block",
        "1 air.buffer air.location_index 0 1 air.read_write air.address_space 3 air.arg_type_size 1"
        " air.arg_type_align_size 1 air.arg_type_name uchar air.arg_name local",
        "2 air.threadgroup_position_in_grid air.arg_type_name uint3"
        " air.arg_name threadgroup_position_in_grid",
        "3 air.thread_position_in_threadgroup air.arg_type_name uint3"
        " air.arg_name thread_position_in_threadgroup",
    ]


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("i32 @llvm.smin.i32(i32 %n, i32 4)", -6),
        ("i32 @llvm.umin.i32(i32 %n, i32 4)", 4),
        ("i32 @llvm.smax.i32(i32 %n, i32 4)", 4),
        ("i32 @llvm.umax.i32(i32 %n, i32 4)", -6),
        ("i32 @llvm.ctpop.i32(i32 %n)", 30),
        ("float @llvm.copysign.f32(float %x, float -0.0)", -2.5),
        ("float @llvm.rint.f32(float %x)", 2.0),
        ("float @llvm.fma.f32(float %x, float %x, float 1.0)", 7.25),
    ],
)
def test_llvms_intrinsics_are_replaced(call, expected):
    type_ = call.split()[0]
    body = f"%y = call {call}\nstore {type_} %y, ptr addrspace(1) %out"
    assert run(body, np.int32 if type_ == "i32" else np.float32) == [expected]
    assert "@llvm." not in through_llvm_14(bitcode_of(body))


def test_an_atomics_pointer_has_the_type_of_its_element():
    call = "i32 @air.atomic.local.add.u.i32(ptr addrspace(3) %local, i32 1, i32 0, i32 1, i1 true)"
    text = through_llvm_14(bitcode_of(f"%old = call {call}"))
    assert "declare i32 @air.atomic.local.add.u.i32(i32 addrspace(3)*, i32, i32, i32, i1)" in text


def test_no_thread_runs_into_unreachable():
    body = "store volatile i32 7, ptr addrspace(1) %out\nunreachable\nnever:"
    assert run(body, np.int32) == [7]


@pytest.mark.parametrize(
    ("type_", "instruction", "problem"),
    [
        ("double", "fpext float %x to double", "a value of type double"),
        ("i65", "sext i32 %n to i65", "a value of type i65"),
        ("float", "frem float %x, %x", "the instruction `frem`"),
        ("float", "call float @llvm.sin.f32(float %x)", "a call of @llvm.sin.f32"),
        ("float", "call float @sinf(float %x)", "a call of @sinf"),
        ("ptr", "addrspacecast ptr addrspace(1) %out to ptr", "the instruction `addrspacecast`"),
        ("ptr", "alloca i8, i32 %n", "an alloca of no fixed size"),
        ("i32", "atomicrmw add ptr addrspace(3) %local, i32 1 monotonic", ".*`atomicrmw`"),
        ("i32", "load atomic i32, ptr addrspace(1) %out monotonic, align 4", "an atomic load"),
    ],
)
def test_what_metal_lacks_is_refused(type_, instruction, problem):
    with pytest.raises(CompileError, match=f"prelit made {problem}, which the target 'metal'"):
        bitcode_of(f"%y = {instruction}\nstore {type_} %y, ptr addrspace(1) %out")


def test_a_variable_in_thread_memory_is_refused():
    with pytest.raises(CompileError, match="prelit made @count in address space 0"):
        AIRProgram("@count = global i32 0" + KERNEL.format(body=""))
