"""Reading LLVM's text into the editable form, and printing it again."""

import random

import llvmlite.binding as llvm
import pytest

from prelit_llvm.ir.editing import rewrite
from prelit_llvm.ir.nodes import IRError, Operand
from prelit_llvm.ir.printer import print_module
from prelit_llvm.ir.reader import read_module
from prelit_llvm.ir.types import layout_of
from prelit_test_support.constant_expressions import expand_constant_expressions

from .random_modules import random_module


def through_llvm(text, triple=None):
    """The text as LLVM prints it; with a triple, after O2 for that machine."""
    module = llvm.parse_assembly(text, llvm.create_context())
    module.verify()
    if triple:
        llvm.initialize_all_targets()
        machine = llvm.Target.from_triple(triple).create_target_machine()
        module.triple, module.data_layout = triple, str(machine.target_data)
        builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(2))
        builder.getModulePassManager().run(module, builder)
    return str(module)


def assert_survives(text):
    printed = print_module(read_module(text))
    assert through_llvm(printed) == through_llvm(text)
    assert print_module(read_module(printed)) == printed


@pytest.mark.parametrize("seed", range(12))
def test_llvm_sees_no_change_in_a_module_that_was_read_and_printed(seed):
    text = random_module(seed)
    assert_survives(text)
    assert_survives(through_llvm(text))
    triples = ("nvptx64-nvidia-cuda", "spirv64-unknown-unknown", "x86_64-unknown-linux-gnu")
    assert_survives(through_llvm(text, triples[seed % 3]))


GPU = """
%S = type { i32, [3 x float] }
@dynamic = external addrspace(3) global [0 x i8], align 16
@late = addrspace(1) externally_initialized global half 0xH3C00, section "s", align 2
declare range(i32 0, 1024) i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare spir_func i32 @printf(ptr addrspace(2), ...)
define ptx_kernel void @k(ptr byval(%S) align 4 "nvvm.grid_constant", i32) !size !0 {
  %3 = tail call range(i32 0, 1024) i32 @llvm.nvvm.read.ptx.sreg.tid.x(), !range !1
  %4 = call spir_func i32 (ptr addrspace(2), ...) @printf(ptr addrspace(2) null, double 1.0)
  %5 = call i32 asm sideeffect "mov.u32 $0, %laneid;", "=r"() convergent
  %6 = atomicrmw volatile fadd ptr addrspace(3) @dynamic, float 1.0 syncscope("device") monotonic
  %7 = getelementptr i8, ptr %0, <2 x i64> <i64 0, i64 4>
  %8 = alloca i8, i32 %1, align 4, addrspace(5)
  ret void
}
!0 = !{i32 1, i32 2, i32 3}
!1 = !{i32 0, i32 8}
"""


def test_the_parts_of_a_gpu_module_are_where_passes_look_for_them():
    assert_survives(GPU)
    module = read_module(through_llvm(GPU))
    kernel = module.functions["@k"]
    tid, printf, assembly, atomic, addresses, slot, _ = kernel.instructions()
    assert kernel.prefix == ("ptx_kernel",) and kernel.blocks[0].name == "%2"
    assert kernel.parameters[0].attributes == ("byval(%S)", "align 4", '"nvvm.grid_constant"')
    assert (tid.callee, tid.type) == ("@llvm.nvvm.read.ptx.sreg.tid.x", "i32")
    assert printf.arguments[1] == Operand("double", "1.000000e+00")
    assert assembly.attributes == ("convergent",)
    assert (atomic.predicate, atomic.scope, atomic.orderings) == (
        "fadd",
        '"device"',
        ("monotonic",),
    )
    assert (addresses.type, slot.type) == ("<2 x ptr>", "ptr addrspace(5)")
    assert module.variables["@dynamic"].space == 3


def test_an_edit_reaches_every_use():
    module = read_module(random_module(0))

    def negate_instead(editor, instruction):
        if instruction.opcode == "fneg":
            return editor.emit(
                "fsub", instruction.type, Operand(instruction.type, "-0.0"), *instruction.operands
            )
        return None

    assert "fneg" in print_module(module) and "addrspacecast (" in print_module(module)
    rewrite(module, negate_instead)
    expand_constant_expressions(module)
    text = through_llvm(print_module(module))
    assert "fneg" not in text and "addrspacecast (" not in text


@pytest.mark.parametrize(
    "type_", ["i1", "<3 x i32>", "{ i8, i64, i16 }", "<{ i8, i32 }>", "[3 x { ptr, half }]", "{}"]
)
def test_sizes_are_llvms(type_):
    module = llvm.parse_assembly(f"@x = external global {type_}", llvm.create_context())
    data = llvm.create_target_data("e-i64:64")
    theirs = module.get_global_variable("x").global_value_type
    assert layout_of(type_, {})[:2] == (data.get_abi_size(theirs), data.get_abi_alignment(theirs))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("%y = ad i32 %x, 1\nret void", "line 2 of the LLVM IR: expected an instruction, not 'ad'"),
        ("%y = add i32 %x 1\nret void", "line 2 of the LLVM IR: expected ',', not '1'"),
        ("%y = add i32 %x, 1x\nret void", "expected a value of type i32, not '1x'"),
        ("%y = add i32 %x, 1", "line 3 of the LLVM IR: expected an instruction, not '}'"),
        ("%y = add i64 %x, 1\nret void", "@f uses i64 %x, but does not define it"),
        ("%y = icmp oeq i32 %x, 1\nret void", "expected a predicate, not 'oeq'"),
        ("br label null", "expected a name that starts with %, not 'null'"),
        ("br label %nowhere", "@f uses label %nowhere, but does not define it"),
        ("%x = add i32 1, 1\nret void", "@f defines %x twice"),
        ("call void @g()\nret void", "@g is used, but not defined"),
        ("ret void, !note !4", "!4 is used, but not defined"),
        ("%y = extractvalue { i8 } undef, 1\nret void", "line 2 .*: { i8 } has no member 1"),
        (f"%y = alloca {'[1 x ' * 5000}i8{']' * 5000}\nret void", "nested too deeply"),
    ],
    ids=lambda text: text[:24],
)
def test_a_fault_is_named(body, message):
    with pytest.raises(IRError, match=message):
        read_module(f"define void @f(i32 %x) {{\n{body}\n}}")


@pytest.mark.parametrize("seed", range(4))
def test_damaged_text_is_refused_or_keeps_its_meaning(seed):
    rng, text = random.Random(seed), through_llvm(random_module(seed, steps=4))
    refused = 0
    for _ in range(100):
        start = rng.randrange(len(text))
        stop = rng.choice([start + 1, start + rng.randrange(12), len(text)])
        damaged = text[:start] + rng.choice(["", *'"%@!#,(){}[]<>=x0\n\0é']) + text[stop:]
        try:
            printed = print_module(read_module(damaged))
        except IRError:
            refused += 1
            continue
        try:
            meaning = through_llvm(damaged)
        except RuntimeError:
            continue  # a fault that only LLVM looks for
        assert through_llvm(printed) == meaning
    assert refused > 50


def test_a_type_that_contains_itself_is_refused():
    with pytest.raises(IRError, match="the type %A contains itself"):
        read_module("%A = type { i8, %B }\n%B = type { [2 x %A] }")
