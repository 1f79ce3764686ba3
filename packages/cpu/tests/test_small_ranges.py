"""A small range of long items is spread over the threads, where no result can show it."""

import numpy as np
import pytest

import prelit
from prelit_compiler.targets.native import choice
from prelit_compiler.targets.native.machines import MACHINES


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
def tell_group(sizes, out, turns):
    i, j = prelit.global_index()
    out[i, j] = spin(j, turns)
    sizes[0], sizes[1] = prelit.workgroup_size()


def test_groups_shrink_until_each_thread_has_one(cpu, lanes, monkeypatch):
    monkeypatch.setattr(choice, "_ignores_grouping", lambda *_: True)  # so that it can tell

    def group(threads, *ndrange, **keywords):
        cpu.num_threads, sizes = threads, np.zeros(2, int)
        tell_group(sizes, np.zeros(ndrange, np.float32), 3, ndrange=ndrange, **keywords)
        return tuple(sizes)

    assert group(1, 1, 2 * lanes) == (1, 2 * lanes)
    assert group(2, 1, 2 * lanes) == (1, lanes)
    assert group(3, 1, 2 * lanes) == (1, lanes)
    assert group(lanes - 1, 1, 2 * lanes) == (1, lanes)
    assert group(lanes, 1, 2 * lanes) == (1, 1)
    assert group(2, 1, 4) == group(2, 2, 2) == group(1024, 3, 5) == (1, 1)
    assert group(2, 8, 1) == (4, 1)
    assert group(2, 4, 2) == (2, 2)
    assert group(4, 3, lanes) == (1, lanes)
    assert group(2, 64, 1024) == group(1, 64, 1024) == (1, 256)
    assert group(8, 2, 4, workgroup=(2, 4)) == (2, 4)


def count_neighbours(counts, ticket, turns, also):
    """The items of a vector all take a ticket before any takes its second."""
    i = prelit.global_index()
    first = prelit.atomic_add(ticket, 0, 1)
    counts[i] = prelit.atomic_add(ticket, 0, 1) - first
    counts[i + 4] = spin(i, turns()) + also()


@pytest.mark.parametrize(
    ("options", "is_long", "also", "together"),
    [
        ({}, True, lambda: 0, 1),
        ({}, True, lambda: prelit.ndrange(), 1),
        ({}, False, lambda: 0, 4),
        ({"fastmath": True}, True, lambda: 0, 4),
        ({}, True, lambda: prelit.local_index(), 4),
        ({}, True, lambda: prelit.group_index(), 4),
        ({}, True, lambda: prelit.workgroup_size(), 4),
        ({}, True, lambda: prelit.subgroup_sum(1), 4),
    ],
)
def test_only_long_items_that_cannot_tell_run_apart(cpu, options, is_long, also, together):
    counts, ticket = np.zeros(8), np.zeros(1, int)
    turns = (lambda: len(counts)) if is_long else (lambda: 2)
    prelit.kernel(**options)(count_neighbours)(counts, ticket, turns, also, ndrange=4)
    assert counts[:4].tolist() == [together] * 4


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
