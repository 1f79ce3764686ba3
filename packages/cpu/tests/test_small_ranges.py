"""A small range of long items is split, so that threads can share it."""

import numpy as np
import pytest

import prelit
from prelit_compiler.targets.cpu.machines import MACHINES


@pytest.fixture
def cpu(monkeypatch):
    cpu = prelit.backend("cpu")
    monkeypatch.setattr(cpu, "num_threads", 2)
    return cpu


@pytest.fixture
def lanes(cpu):
    return MACHINES[cpu.devices()[0].removeprefix("cpu:")].lanes


def spin(i, turns):
    x = np.float32(i)
    for _ in range(turns):
        x = x * 0.5 + 1
    return x


@prelit.kernel
def tell_group(sizes, out, work):
    i, j = prelit.global_index()
    work(out, i, j)
    sizes[0], sizes[1] = prelit.workgroup_size()


def work_long(out, i, j):
    out[0, i, j] = spin(j, len(out))


def work_briefly(out, i, j):
    out[0, i, j] = spin(j, 2)


def store_side_by_side(out, i, j):
    for k in range(len(out)):
        out[k, i, j] = k


def add_side_by_side(out, i, j):
    for k in range(len(out)):
        prelit.atomic_add(out, (k, i, j), 1)


def group_of(work, *ndrange, **keywords):
    sizes = np.zeros(2, int)
    tell_group(sizes, np.zeros((3, *ndrange), np.float32), work, ndrange=ndrange, **keywords)
    return tuple(sizes)


@pytest.mark.parametrize("threads", [1, 2, 64])
def test_long_items_are_split_alike_for_any_threads(cpu, lanes, threads):
    cpu.num_threads = threads
    for ndrange, group in {
        (1, 4): (1, 1),
        (2, 2): (1, 1),
        (9, 1): (1, 1),
        (3, 2): (1, 2),
        (3, lanes): (1, lanes),
        (1, lanes): (1, lanes if lanes > 4 else 1),
        (1, lanes + 1): (1, lanes),
        (1, 2 * lanes): (1, lanes),
        (1, 2 * lanes + 1): (1, 2 * lanes),
        (1024, 2): (4, 2),
        (64, 1024): (1, 256),
    }.items():
        assert group_of(work_long, *ndrange) == group, ndrange


def test_a_given_group_is_kept():
    assert group_of(work_long, 2, 2, workgroup=(2, 2)) == (2, 2)


@pytest.mark.parametrize("work", [work_briefly, store_side_by_side, add_side_by_side])
def test_items_that_threads_would_slow_stay_together(work):
    assert group_of(work, 1, 4) == (1, 4)
    assert group_of(work, 4, 1) == (4, 1)


@prelit.kernel
def spin_each(out, turns):
    i, j = prelit.global_index()
    out[i, j] += spin(i + j, turns + j)


@pytest.mark.parametrize("turns", [0, 5_000])
def test_each_item_runs_once_whatever_the_threads(cpu, turns):
    for shape in (0, 3), (1, 1), (1, 3), (5, 1), (1, 17), (3, 7), (2, 33), (9, 16):
        expected = np.zeros(shape, np.float32)
        spin_each(expected, turns, ndrange=shape, workgroup=(1, 1))
        for cpu.num_threads in 1, 2, 3, 7, 16:
            out = np.zeros(shape, np.float32)
            spin_each(out, turns, ndrange=shape)
            np.testing.assert_array_equal(out, expected)
