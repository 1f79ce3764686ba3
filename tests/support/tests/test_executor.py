"""The executor runs what a GPU would, and finds each fault that it promises to."""

import numpy as np
import pytest

from prelit_test_support.gpus.executor.nvvm import compile_kernel
from prelit_test_support.gpus.executor.runtime import (
    Executable,
    Fault,
    allocate,
    device_array,
    free,
)

_AROUND = """
@shared = external addrspace(3) global [0 x i8], align 16
@table = internal addrspace(4) constant [2 x i32] [i32 5, i32 6]
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.tid.y()
declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.z()
declare void @llvm.nvvm.barrier.cta.sync.aligned.all(i32)
declare i32 @llvm.nvvm.shfl.sync.idx.i32(i32, i32, i32, i32)
declare i32 @llvm.nvvm.vote.ballot.sync(i32, i1)
define ptx_kernel void @kernel(ptr byval([1 x i64]) align 8 %block) {
entry:
  %out = load ptr addrspace(1), ptr %block, align 8
  %x = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %mine = getelementptr i32, ptr addrspace(1) %out, i32 %x
  %low = icmp ult i32 %x, 3
BODY
  ret void
}
"""
BARRIER = "call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)"
BALLOT = "%votes = call i32 @llvm.nvvm.vote.ballot.sync(i32 -1, i1 %low)"


def load(*lines):
    return Executable(compile_kernel(_AROUND.replace("BODY", "\n".join(lines))))


def run(*lines, groups=(1, 1, 1), size=(64, 1, 1)):
    out = device_array(np.zeros(64, np.int32))
    load(*lines).run(np.uint64(out.ctypes.data).tobytes(), groups, size, local_bytes=256)
    return out.tolist()


def store(value):
    return f"store i32 {value}, ptr addrspace(1) %mine, align 4"


def branches(first, second=""):
    ends = "br label %after"
    test = "br i1 %low, label %first, label %second"
    return test, "first:", first, ends, "second:", second, ends, "after:"


def test_every_thread_of_every_group_runs_once():
    counted = run(
        "%y = call i32 @llvm.nvvm.read.ptx.sreg.tid.y()",
        "%z = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.z()",
        "%hundreds = mul i32 %z, 100",
        "%sum = add i32 %hundreds, %y",
        "%old = atomicrmw add ptr addrspace(1) %mine, i32 %sum monotonic, align 4",
        groups=(2, 1, 3),
        size=(5, 4, 1),
    )
    assert counted == [2 * (4 * 300 + 3 * 6)] * 5 + [0] * 59


@pytest.mark.parametrize("barrier", [BARRIER, ""])
def test_shared_memory_is_exchanged_only_across_a_barrier(barrier):
    reversed_ = run(
        "%slot = getelementptr i32, ptr addrspace(3) @shared, i32 %x",
        "store i32 %x, ptr addrspace(3) %slot, align 4",
        barrier,
        "%mirror = sub i32 63, %x",
        "%other = getelementptr i32, ptr addrspace(3) @shared, i32 %mirror",
        "%value = load i32, ptr addrspace(3) %other, align 4",
        store("%value"),
    )
    assert (reversed_ == list(range(63, -1, -1))) == bool(barrier)


def test_shuffles_and_ballots_stay_within_a_warp():
    shuffle = "%value = call i32 @llvm.nvvm.shfl.sync.idx.i32(i32 -1, i32 %x, i32 %next, i32 31)"
    rotated = run("%next = add i32 %x, 1", shuffle, store("%value"))
    assert rotated == [*range(1, 32), 0, *range(33, 64), 32]
    assert run(BALLOT, store("%votes")) == [7] * 32 + [0] * 32


def test_constants_can_be_read():
    address = "getelementptr (i8, ptr addrspace(4) @table, i64 4)"
    read = f"%value = load i32, ptr addrspace(4) {address}, align 4"
    assert run(read, store("%value")) == [6] * 64


def access(pointer, offset, instruction="store i32 1, {}, align 4"):
    type_ = pointer.rpartition(" ")[0]
    return f"%at = getelementptr i8, {pointer}, i64 {offset}", instruction.format(f"{type_} %at")


READ = "%value = load i32, {}, align 4"
FAULTS = {
    "barrier in a branch": (branches(BARRIER), "does not reach the barrier"),
    "two barriers": (branches(BARRIER, BARRIER), "does not reach the barrier"),
    "ballot in a branch": (branches(BALLOT), "its lanes do not reach"),
    "misaligned": (access("ptr addrspace(1) %out", 2), "not aligned to 4"),
    "past an allocation": (access("ptr addrspace(1) %out", 256), "outside its memory"),
    "before an allocation": (access("ptr addrspace(1) %out", -4, READ), "outside its memory"),
    "past shared memory": (access("ptr addrspace(3) @shared", 256), "outside its memory"),
    "past a constant": (access("ptr addrspace(4) @table", 8, READ), "outside its memory"),
    "past the arguments": (access("ptr %block", 8, READ), "outside its memory"),
    "writing the arguments": (access("ptr %block", 0), "outside its memory"),
    "wrong space": (
        ("%cast = addrspacecast ptr addrspace(1) %out to ptr addrspace(3)",)
        + access("ptr addrspace(3) %cast", 0),
        "outside its memory",
    ),
    "unreachable": (("unreachable", "dead:"), "unreachable"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_fault_is_found_and_the_next_launch_is_sound(name):
    lines, message = FAULTS[name]
    with pytest.raises(Fault, match=message):
        run(*lines)
    assert run(BARRIER, store("%x")) == list(range(64))


def test_ballot_of_a_partial_warp_is_a_fault():
    with pytest.raises(Fault, match="its lanes do not reach"):
        run(BALLOT, size=(40, 1, 1))


def test_freed_memory_is_a_fault():
    address = allocate(256)
    free(address)
    with pytest.raises(Fault, match="outside its memory"):
        load(store("%x")).run(np.uint64(address).tobytes(), (1, 1, 1), (1, 1, 1))
