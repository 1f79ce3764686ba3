"""The interpreter reports data races, each with two lines."""

import itertools
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import prelit
from prelit.interpreter import DataRace


def launch(function, *arguments, ndrange=2, workgroup=2):
    kernel = prelit.kernel(function)
    kernel(*arguments, ndrange=ndrange, workgroup=workgroup, backend="interpreter")


def shown(error, function, *arguments, **sizes):
    """The source lines in the message of the error that the launch must raise."""
    with pytest.raises(error) as caught:
        launch(function, *arguments, **sizes)
    pattern = rf'File "{re.escape(__file__)}", line \d+, in \S+\n    (.*)'
    return re.findall(pattern, str(caught.value))


def test_two_writes_race_unless_they_store_the_same_bits():
    def mark(x, values):
        x[0] = values[prelit.global_index()]

    launch(mark, np.zeros(1), np.array([np.nan, np.nan]))
    for values in ([0.0, 1.0], [1.0, 0.0], [0.0, -0.0]):
        assert len(shown(DataRace, mark, np.zeros(1), np.array(values))) == 2


def neighbours(x, wait):
    i = prelit.global_index()
    x[i] = i
    wait()
    _ = x[1 - i]


def test_only_a_barrier_in_the_same_group_orders_a_read_and_a_write():
    x, lines = np.zeros(2), ["_ = x[1 - i]", "x[i] = i"]
    launch(neighbours, x, prelit.barrier)
    assert shown(DataRace, neighbours, x, lambda: None) == lines
    assert shown(DataRace, neighbours, x, prelit.barrier, workgroup=1) == lines
    assert shown(DataRace, neighbours, x, lambda: prelit.subgroup_any(True)) == lines[::-1]


def test_aliases_race_on_the_bytes_that_they_share():
    def copy(out, x):
        i = prelit.global_index()
        out[i] = x[i]

    x = np.zeros(2, np.int32)
    launch(copy, x, x)
    launch(copy, x.view(np.uint8)[0::4], x.view(np.uint8)[::-4])
    with pytest.raises(DataRace, match=r"(?s)0 writes .* `out`.*1 reads element \[1\] of `x`"):
        launch(copy, x.view(np.uint8)[3::4], x[::-1])


def test_fields_race_separately():
    def split(a, other):
        if prelit.global_index():
            a[0].x = 1
        else:
            a[other][0] = 2

    a = np.zeros(1, [("x", "f4"), ("y", "f4")])
    launch(split, a, "y")
    assert shown(DataRace, split, a, "x") == ["a[other][0] = 2", "a[0].x = 1"]


def unpack(x):
    _, _ = x


def loop(x):
    for _ in x:
        pass


def fill(x):
    x[:] = 0


@pytest.mark.parametrize(
    "touch",
    [
        unpack,
        loop,
        fill,
        lambda x: sum(x),
        lambda x: max(x),
        lambda x: (*x,),
        lambda x: 5 in x,
        lambda x: any(v for _, v in enumerate(x)),
        lambda x: tuple(zip(reversed(x), (1, 2), strict=True)),
        lambda x: prelit.atomic_add(x, 1, 1),
    ],
)
def test_every_way_to_an_element_is_watched(touch):
    captured = np.zeros(2)

    def race():
        if prelit.global_index():
            touch(captured)
        else:
            captured[1] = 1

    assert len(shown(DataRace, race)) == 2


def test_atomics_do_not_race_with_each_other():
    def count(x):
        prelit.atomic_add(x, 0, 1)
        prelit.atomic_max(x, 0, 0)

    x = np.zeros(1, int)
    launch(count, x, ndrange=9)
    assert x[0] == 9


ACCESS = st.tuples(st.integers(0, 3), st.sampled_from("rrraaw"), st.integers(0, 2))


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(st.lists(st.lists(ACCESS, max_size=3).map(tuple), max_size=3).map(tuple))
def test_races_are_those_found_by_comparing_all_pairs(phases):
    def replay(x, phases):
        for phase in phases:
            for item, kind, index in phase:
                prelit.subgroup_any(True)  # interleaves the items without ordering them
                if item != prelit.global_index():
                    continue
                if kind == "r":
                    _ = x[index]
                elif kind == "w":
                    x[index] = 100 * (item + 1)
                else:
                    prelit.atomic_add(x, index, 1)
            prelit.barrier()

    accesses = [(time, *access) for time, phase in enumerate(phases) for access in phase]
    expected = any(
        i != j and at == other and a + b not in ("rr", "aa") and (s == t or i // 3 != j // 3)
        for (s, i, a, at), (t, j, b, other) in itertools.combinations(accesses, 2)
    )
    try:
        launch(replay, np.zeros(3, np.int16), phases, ndrange=4, workgroup=3)
    except DataRace:
        assert expected
    else:
        assert not expected


def test_augmented_assignments_race_with_plain_accesses_alone():
    def count(x, records, then):
        x[0] += 1
        records[0].total *= 2
        prelit.atomic_add(x, 0, 10)
        then(x)

    def read(x):
        _ = x[0]

    x, records = np.zeros(1, int), np.ones(1, [("total", "f4")])
    launch(count, x, records, lambda _: None, ndrange=5)
    assert (x[0], records[0]["total"]) == (55, 32)
    assert shown(DataRace, count, x, records, read) == ["_ = x[0]", "x[0] += 1"]
    assert shown(DataRace, count, x, records, fill) == ["x[:] = 0", "x[0] += 1"]


def test_an_augmented_assignment_whose_right_side_waits_loses_nothing():
    def count(x):
        x[0] += prelit.subgroup_sum(1)

    x = np.zeros(1, int)
    launch(count, x, ndrange=4, workgroup=4)
    assert x[0] == 16


def test_a_local_array_in_a_loop_is_reused_but_starts_as_zeros():
    def repeat(seen, writes, closing_barrier):
        i = prelit.local_index()
        for k in range(2):
            tile = prelit.local_array(2, int)
            if k < writes:
                tile[i] = k + 5
            prelit.barrier()
            seen[k, i] = tile[1 - i]
            if closing_barrier:
                prelit.barrier()

    seen = np.ones((2, 2), int)
    launch(repeat, seen, 1, True)
    assert seen.tolist() == [[5, 5], [0, 0]]
    lines = shown(DataRace, repeat, seen, 2, False)
    assert lines == ["tile[i] = k + 5", "seen[k, i] = tile[1 - i]"]
