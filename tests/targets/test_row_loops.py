"""Row buffers and queues move a loop's accesses, and change none of its results."""

import ctypes
import mmap
import re

import numpy as np
import pytest

import prelit
from prelit_cpu import CPUBackend, runnable_machines
from prelit_test_support.generated.agreement import compare
from prelit_test_support.sampling import is_whole
from prelit_test_support.sweeps import SEED

from .random_row_loops import RandomRowLoops
from .row_loops import (
    ROWS,
    WALKS,
    assert_counts_agree,
    assert_walks_agree,
    backwards,
    forwards,
    numbers,
    walk_rows,
    with_gaps,
)

MACHINES = runnable_machines()[:3]


def separate(columns, dtype):
    return lambda: (numbers(columns, dtype)[::-1] + 1, numbers(columns, dtype))


@pytest.mark.parametrize("function", WALKS, ids=lambda function: function.__name__)
def test_a_walk_gives_what_python_gives(function):
    for columns in (7, 8, 31, 32, 33, 48, 61):
        assert_walks_agree(function, "cpu", separate(columns, np.float32))
    code = walk_rows.compile(function, *separate(8, np.float32)(), ndrange=ROWS).code("llvm")
    assert set(re.findall(r"@window\.(\w+)", code)) == WALKS[function]


@prelit.kernel
def in_any_lanes(function, out, x):
    function(out, x, prelit.global_index())


@pytest.mark.parametrize("machine", MACHINES)
@pytest.mark.parametrize(("function", "dtype"), [(with_gaps, "f8"), (backwards, "f4")])
def test_on_each_machine(machine, function, dtype):
    arrays = separate(45, dtype)
    assert_walks_agree(function, CPUBackend(machine), arrays, in_any_lanes)
    compiled = in_any_lanes.compile(function, *arrays(), ndrange=ROWS, target=f"cpu:{machine}")
    assert "@window.write" in compiled.code("llvm")


@pytest.mark.parametrize("function", [forwards, backwards, with_gaps])
@pytest.mark.parametrize("shift", [-1, 0, 1, 9])
def test_arguments_may_overlap(function, shift):
    def overlapping():
        both = numbers(70, np.float32)
        return both[:, 10 + shift : 60 + shift], both[:, 10:60]

    assert_walks_agree(function, "cpu", overlapping)


@pytest.mark.parametrize("function", [forwards, backwards])
@pytest.mark.parametrize("direction", [1, -1])
def test_nothing_is_read_beyond_an_array(function, direction):
    page = mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, 3 * page), np.uint8)
    for fence in (0, 2 * page):
        address = ctypes.c_void_p(memory.ctypes.data + fence)
        assert ctypes.CDLL(None).mprotect(address, ctypes.c_size_t(page), 0) == 0
    inside = memory[page : 2 * page].view(np.float32)
    for part in inside[: 16 * 35], inside[-16 * 35 :]:
        x = part.reshape(16, 35)[::direction]
        x[...] = numbers(35, np.float32, 16)
        assert_walks_agree(function, "cpu", lambda x=x: (np.zeros_like(x), x))


def test_a_short_row_still_raises():
    out, x = separate(40, np.float32)()
    with pytest.raises(IndexError, match="39"):
        walk_rows(forwards, out[:, :39], x, ndrange=ROWS, workgroup=32)


@pytest.mark.parametrize(
    ("machine", "dtype"), list(zip(MACHINES, ("f4", "i8", "i4"), strict=False))
)
def test_queued_updates_agree_with_the_interpreter(machine, dtype):
    for turns in (1, 8, 35):
        assert_counts_agree(CPUBackend(machine), dtype, turns)


@pytest.mark.sweep
def test_generated_loops_give_what_python_gives():
    backends = list(map(CPUBackend, runnable_machines()))
    count, finished = 500 if is_whole() else 24, 0
    for number in range(count):
        kernel = RandomRowLoops(f"{SEED}:{number}")
        try:
            finished += compare(kernel, backends[number % len(backends)], "python")
        except Exception as error:
            error.add_note(str(kernel))
            raise
    assert finished >= 0.8 * count
