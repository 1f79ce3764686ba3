"""References keep all their bits when they are loaded from device memory."""

import llvmlite.binding as llvm
import numpy as np
import pytest

from prelit_compiler.targets.gpu.air.thread_pointers import (
    load_thread_pointers_as_words,
    verify_thread_pointers,
)
from prelit_llvm.bitcode.writer import write_bitcode
from prelit_llvm.ir.nodes import IRError
from prelit_llvm.ir.printer import print_module
from prelit_llvm.ir.reader import read_module
from prelit_test_support.gpus.executor.air_faults import truncate_thread_pointers
from prelit_test_support.host_execution import call

WORDS = np.arange(1, 9, dtype=np.uint64) * np.uint64(0x1_0000_0010)
METADATA = '!0 = !{}\n!1 = !{i64 8}\n!2 = !{!3, !3, i64 0}\n!3 = !{!"word", !4}\n!4 = !{!"root"}'


def module_of(*lines):
    body = "\n".join(lines)
    head = "define void @f(ptr addrspace(1) %in, ptr %out)"
    return read_module(f"%Pair = type {{ i64, ptr }}\n{head} {{\n{body}\nret void\n}}\n{METADATA}")


def run_on_the_faulty_device(module):
    truncate_thread_pointers(module)
    given, output = WORDS.copy(), np.zeros(8, np.uint64)
    call(print_module(module), "f", given.ctypes.data, output.ctypes.data)
    return output[output != 0].tolist(), given


def copying(type_):
    return module_of(
        f"%x = load {type_}, ptr addrspace(1) %in, align 8", f"store {type_} %x, ptr %out, align 8"
    )


@pytest.mark.parametrize(
    ("type_", "count"),
    [
        ("ptr", 1),
        ("%Pair", 2),
        ("[3 x ptr]", 3),
        ("<2 x ptr>", 2),
        ("<{ ptr, i64 }>", 2),
        ("{ [2 x %Pair], <2 x ptr>, ptr addrspace(1), [0 x ptr] }", 7),
    ],
)
def test_a_load_is_wrong_without_the_pass_and_right_with_it(type_, count):
    with pytest.raises(IRError, match="would lose its high bits: %x = load"):
        verify_thread_pointers(copying(type_))
    assert run_on_the_faulty_device(copying(type_))[0] != WORDS[:count].tolist()

    module = copying(type_)
    load_thread_pointers_as_words(module)
    verify_thread_pointers(module)
    typed = read_module(str(llvm.parse_bitcode(write_bitcode(module), llvm.create_context())))
    verify_thread_pointers(typed)
    assert run_on_the_faulty_device(typed)[0] == WORDS[:count].tolist()


@pytest.mark.parametrize(
    "exchange",
    [
        ["%old = atomicrmw volatile xchg ptr addrspace(1) %in, ptr %new acq_rel, align 8"],
        [
            f"%was = inttoptr i64 {WORDS[0]} to ptr",
            "%pair = cmpxchg volatile ptr addrspace(1) %in, ptr %was, ptr %new acq_rel monotonic",
            "%old = extractvalue { ptr, i1 } %pair, 0",
        ],
    ],
    ids=["atomicrmw", "cmpxchg"],
)
def test_an_atomic_exchange_is_wrong_without_the_pass_and_right_with_it(exchange):
    lines = f"%new = inttoptr i64 {WORDS[7]} to ptr", *exchange, "store ptr %old, ptr %out"
    with pytest.raises(IRError, match="would lose its high bits"):
        verify_thread_pointers(module_of(*lines))
    assert run_on_the_faulty_device(module_of(*lines))[0] == [0x10]

    module = module_of(*lines)
    load_thread_pointers_as_words(module)
    verify_thread_pointers(module)
    (atomic,) = (each for each in module.instructions() if each.orderings)
    assert atomic.flags == ("volatile",) and atomic.orderings[0] == "acq_rel"
    llvm.parse_bitcode(write_bitcode(module), llvm.create_context()).verify()
    old, memory = run_on_the_faulty_device(module)
    assert (old, memory[0]) == ([WORDS[0]], WORDS[7])


def test_the_load_keeps_its_manner_and_the_metadata_that_fits_an_integer():
    module = module_of(
        '%x = load atomic volatile ptr, ptr addrspace(1) %in syncscope("s") acquire, align 16'
        ", !tbaa !2, !noundef !0, !nonnull !0, !align !1, !dereferenceable !1"
    )
    load_thread_pointers_as_words(module)
    text = print_module(module)
    llvm.parse_assembly(text, llvm.create_context()).verify()
    assert (
        'load atomic volatile i64, ptr addrspace(1) %in syncscope("s") acquire, align 16'
        ", !tbaa !2, !noundef !0, !range !5\n"
    ) in text
    assert "!5 = !{i64 1, i64 0}" in text


def test_other_loads_are_left_alone():
    module = module_of(
        "%local = load ptr, ptr %out", "%array = load ptr addrspace(1), ptr addrspace(1) %in"
    )
    before = print_module(module)
    load_thread_pointers_as_words(module)
    verify_thread_pointers(module)
    assert print_module(module) == before


def test_the_verifier_rejects_a_gather_of_references():
    gather = "<2 x ptr> @llvm.masked.gather.v2p0.v2p1(<2 x ptr addrspace(1)> %p)"
    module = read_module(
        f"declare {gather}\n"
        f"define void @f(<2 x ptr addrspace(1)> %p) {{\n%x = call {gather}\nret void\n}}"
    )
    load_thread_pointers_as_words(module)
    with pytest.raises(IRError, match="would lose its high bits"):
        verify_thread_pointers(module)
