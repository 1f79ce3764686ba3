"""An argument that is only read stays in device memory; any other is copied to the stack."""

import numpy as np
import pytest

from prelit_compiler.targets.gpu.air.arguments import pass_arguments_by_reference
from prelit_llvm.bitcode.writer import write_bitcode
from prelit_llvm.ir.reader import read_module
from prelit_test_support.host_execution import call

# A closure with an array, an index and a small vector. Each body leaves vector[index] in %x.
KERNEL = """
%Closure = type {{ ptr addrspace(1), i64, [3 x i64] }}
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
define internal i64 @take(ptr %p) {{
  %x = load i64, ptr %p
  store i64 0, ptr %p
  ret i64 %x
}}
define void @kernel(ptr byval(%Closure) align 8 %closure) {{
entry:
  %spare = alloca i64
  %out = load ptr addrspace(1), ptr %closure
  %field = getelementptr i8, ptr %closure, i64 8
  %index = load i64, ptr %field
  %p = getelementptr %Closure, ptr %closure, i64 0, i32 2, i64 %index
  {body}
  store i64 %x, ptr addrspace(1) %out
  ret void
}}
"""
READS = {
    "indexed at run time": "%x = load i64, ptr %p",
    "chosen": """%late = icmp sgt i64 %index, 0
        %q = select i1 %late, ptr %p, ptr %field
        %x = load i64, ptr %q""",
    "walked in a loop": """br label %loop
        loop:
        %q = phi ptr [ %field, %entry ], [ %next, %loop ]
        %next = getelementptr i64, ptr %q, i64 1
        %x = load i64, ptr %next
        %done = icmp eq ptr %next, %p
        br i1 %done, label %after, label %loop
        after:""",
    "copied from": """call void @llvm.memcpy.p0.p0.i64(ptr %spare, ptr %p, i64 8, i1 false)
        %x = load i64, ptr %spare""",
}
ESCAPES = {
    "passed on": "%x = tail call i64 @take(ptr %p)",
    "written": "%x = load i64, ptr %p\nstore i64 0, ptr %p",
    "copied to": """%x = load i64, ptr %p
        call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %field, i64 8, i1 false)""",
    "stored": "store ptr %p, ptr %spare\n%q = load ptr, ptr %spare\n%x = load i64, ptr %q",
    "made a number": """%n = ptrtoint ptr %p to i64
        %q = inttoptr i64 %n to ptr
        %x = load i64, ptr %q""",
    "mixed with the stack": """%late = icmp sgt i64 %index, 0
        %q = select i1 %late, ptr %p, ptr %spare
        %x = load i64, ptr %q""",
}


@pytest.mark.parametrize("use", [*READS, *ESCAPES])
def test_an_argument_is_copied_only_if_it_escapes(use):
    module = read_module(KERNEL.format(body=(READS | ESCAPES)[use]))
    kernel = module.functions["@kernel"]
    pass_arguments_by_reference(module, kernel)

    (parameter,) = kernel.parameters
    assert (parameter.type, parameter.pointee) == ("ptr addrspace(1)", "%Closure")
    copies = [each for each in kernel.instructions() if each.opcode == "alloca"][:-1]
    loads = [each.operands[0] for each in kernel.instructions() if each.opcode == "load"]
    spaces = {pointer.type for pointer in loads if pointer.text != "%spare"}
    assert (len(copies), spaces) == ((0, {"ptr addrspace(1)"}) if use in READS else (1, {"ptr"}))

    output = np.zeros(1, np.int64)
    closure = np.array([output.ctypes.data, 2, 10, 20, 30])
    call(write_bitcode(module), "kernel", closure.ctypes.data)
    assert (output[0], *closure[1:]) == (30, 2, 10, 20, 30)
