"""Writing LLVM 14 bitcode, judged by LLVM 14 itself and by running what llvmlite reads back."""

import ctypes
import random

import llvmlite.binding as llvm
import pytest

from prelit_llvm.bitcode.writer import write_bitcode
from prelit_llvm.ir.nodes import IRError
from prelit_llvm.ir.printer import print_module
from prelit_llvm.ir.reader import read_module
from prelit_test_support.host_execution import call
from prelit_test_support.llvm_14 import through_llvm_14

from .random_modules import OUTPUT, random_module


def output_of(code, seed):
    given = ctypes.create_string_buffer(random.Random(seed).randbytes(64))
    output = ctypes.create_string_buffer(OUTPUT)
    call(code, "f", ctypes.addressof(given), ctypes.addressof(output))
    return output.raw


def as_llvm_prints(text):
    return str(llvm.parse_assembly(text, llvm.create_context()))


@pytest.mark.parametrize("seed", range(12))
def test_a_module_computes_the_same_after_it_was_written(seed):
    text = random_module(seed)
    module = read_module(as_llvm_prints(text) if seed % 2 else text)
    before = print_module(module)
    bitcode = write_bitcode(module)
    assert print_module(module) == before
    assert output_of(bitcode, seed) == output_of(text, seed) != bytes(OUTPUT)


@pytest.mark.parametrize("seed", range(12))
def test_llvm_14_verifies_a_module_and_finds_only_typed_pointers(seed):
    text = through_llvm_14(write_bitcode(read_module(random_module(seed))))
    assert "i8 addrspace(1)* %1" in text and "ptr" not in text.replace(",", " ").split()


DETAILS = """
target triple = "air64-apple-macosx14.0.0"
@nan = private unnamed_addr addrspace(2) constant { float, half } { float 0xFFF4000000000000, half 1.5 }
declare void @wait(ptr addrspace(3) captures(none)) convergent memory(argmem: readwrite) nocallback
declare i32 @print(i32, ...)
declare void @llvm.memset.p3.i64(ptr addrspace(3), i8, i64, i1)
define void @f(ptr addrspace(3) noalias range(i32 0, 4) %p, float %x) "key"="value" {
  %a = load atomic volatile i64, ptr addrspace(3) %p syncscope("group") acquire, align 16, !range !0, !new !1
  %b = fmul nnan afn float %x, %x
  %c = trunc nuw i64 %a to i32
  %d = or disjoint i32 %c, 1
  %e = add nsw i32 %d, -2
  %f = cmpxchg weak ptr addrspace(3) %p, i32 %c, i32 %e seq_cst acquire, align 8
  %g = call i32 (i32, ...) @print(i32 poison, float %b)
  tail call void @wait(ptr addrspace(3) %p) nounwind
  call void @llvm.memset.p3.i64(ptr addrspace(3) %p, i8 0, i64 8, i1 false)
  ret void
}
!list = !{!2}
!0 = !{i64 1, i64 0}
!1 = !{!"dropped"}
!2 = distinct !{!2, ptr @f, null, !"text"}
"""  # noqa: E501


def test_what_llvm_14_knows_is_kept_and_the_rest_is_dropped():
    module = read_module(DETAILS)
    module.functions["@wait"].parameters[0].pointee = "i32"
    module.functions["@f"].parameters[0].pointee = "[2 x i64]"
    bitcode = write_bitcode(module)
    text = through_llvm_14(bitcode)
    for expected in (
        'target triple = "air64-apple-macosx14.0.0"',
        "private unnamed_addr addrspace(2) constant",
        "{ float 0xFFF4000000000000, half 0xH3E00 }",
        "declare void @wait(i32 addrspace(3)* nocapture)",
        "{ argmemonly convergent }",
        "define void @f([2 x i64] addrspace(3)* noalias %0, float %1)",
        '{ "key"="value" }',
        'atomic volatile i64, i64 addrspace(3)* %4 syncscope("group") acquire, align 16, !range',
        "fmul nnan afn float",
        "add nsw i32 %8, -2",
        "cmpxchg weak i32 addrspace(3)* %10, i32 %7, i32 %9 seq_cst acquire, align 8",
        "@print(i32 undef, float %6)",
        "tail call void @wait(",
        'distinct !{!0, void ([2 x i64] addrspace(3)*, float)* @f, null, !"text"}',
    ):
        assert expected in text
    assert b"llvm.memset.p3i8.i64" in bitcode and b"dropped" not in bitcode


@pytest.mark.parametrize(
    ("parameters", "line", "message"),
    [
        ("ptr byval(i32) %p", "", "the attribute byval"),
        ("i128 %x", "", "the type i128"),
        ("ptr %p", "call void %p()", "the indirect call"),
        ("ptr %p", "%a = atomicrmw fmax ptr %p, float 1.0 monotonic", "atomicrmw fmax"),
        ("ptr %p", "%a = atomicrmw xchg ptr %p, ptr null monotonic", "atomicrmw xchg"),
        ("<2 x ptr> %p", "%a = getelementptr i8, <2 x ptr> %p, i64 1", "is not a pointer"),
        ("", "%a = alloca i8, addrspace(5)", "alloca i8"),
        ("", "%a = alloca %Missing", "the type %Missing is not defined"),
        ("", "%a = add i32 1.5, 1", "the constant i32 1.5"),
    ],
)
def test_what_llvm_14_lacks_is_refused(parameters, line, message):
    with pytest.raises(IRError, match=message):
        write_bitcode(read_module(f"define void @f({parameters}) {{\n{line}\nret void\n}}"))


def test_llvm_14_does_reject_an_invalid_module():
    text = "define i8 @f() {\n%a = add i8 %b, 1\n%b = add i8 1, 1\nret i8 %a\n}"
    with pytest.raises(AssertionError):
        through_llvm_14(write_bitcode(read_module(text)))


@pytest.mark.parametrize("seed", range(4))
def test_a_module_with_a_wrong_word_is_refused_or_written(seed):
    """Whether it is valid is for LLVM's verifier to say, but the writer raises nothing else."""
    rng, words = random.Random(seed), random_module(seed, steps=8).split(" ")
    # Swapping words of one kind gets past the reader far more often than any other damage.
    kinds = [
        ["i1", "i8", "i32", "float", "ptr", "void", "label", "metadata", "%Pair", "<2 x i8>", "{}"],
        ["0", "1", "3", "-1", "1.5", "null", "true", "undef", "zeroinitializer", "@table", "@f"],
        ["add", "fadd", "xor", "icmp", "fcmp", "trunc", "bitcast", "ptrtoaddr"],
    ]
    places = [(n, kind) for n, word in enumerate(words) for kind in kinds if word in kind]
    outcomes = set()
    for place, kind in rng.choices(places, k=80):
        try:
            module = read_module(" ".join([*words[:place], rng.choice(kind), *words[place + 1 :]]))
        except IRError:
            continue
        try:
            outcomes.add(write_bitcode(module)[:2])
        except IRError:
            outcomes.add("refused")
    assert outcomes == {b"BC", "refused"}
