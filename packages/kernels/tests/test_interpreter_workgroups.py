"""Indices, barriers, atomics and sub-groups on the interpreter."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import prelit

interpreter = prelit.backend("interpreter")


def launch(function, *arguments, **sizes):
    before = threading.enumerate()
    try:
        prelit.kernel(function)(*arguments, backend="interpreter", **sizes)
    finally:
        assert threading.enumerate() == before


def test_indices_of_a_ragged_range():
    def record(out):
        values = (
            *prelit.local_index(),
            *prelit.group_index(),
            *prelit.workgroup_size(),
            *prelit.ndrange(),
            prelit.global_linear_index(),
            prelit.local_linear_index(),
            prelit.group_linear_index(),
        )
        for k, value in enumerate(values):
            out[prelit.global_index()][k] = value

    out = np.full((5, 7, 11), -1)
    launch(record, out, ndrange=(5, 7), workgroup=(2, 4))
    for i, j in np.ndindex(5, 7):
        linear = [i * 7 + j, i % 2 * 4 + j % 4, i // 2 * 2 + j // 4]
        assert out[i, j].tolist() == [i % 2, j % 4, i // 2, j // 4, 2, 4, 5, 7, *linear]


@pytest.mark.parametrize("ndrange", [(0,), (2**40, 0), (1,), (130,), (3, 5, 7)])
def test_an_automatic_workgroup_runs_each_item_once(ndrange):
    @prelit.kernel
    def count(out):
        out[prelit.global_linear_index()] += 1

    out = interpreter.zeros(int(np.prod(ndrange)), int)
    count(out, ndrange=ndrange)  # the array chooses the back-end
    assert (out.to_numpy() == 1).all()


def test_threads_start_only_for_items_that_wait():
    threads = set()

    def note(wait):
        threads.add(threading.get_ident())
        if wait:
            prelit.barrier()

    launch(note, False, ndrange=40, workgroup=4)
    assert threads == {threading.get_ident()}
    launch(note, True, ndrange=40, workgroup=4)
    assert len(threads) == 4


def reduce_groups(out, x):
    lane, size = prelit.local_index(), prelit.workgroup_size()
    tile = prelit.local_array(size, x.dtype)
    tile[lane] = x[prelit.global_index()]
    live = min(size, len(x) - prelit.group_index() * size)
    step = size // 2
    while step:
        prelit.barrier()
        if lane >= step:
            return
        if lane + step < live:
            tile[lane] += tile[lane + step]
        step //= 2
    out[prelit.group_index()] = tile[0]


def test_items_that_are_outside_or_have_returned_count_as_arrived():
    x, out = np.arange(21), np.zeros(3, int)
    launch(reduce_groups, out, x, ndrange=21, workgroup=8)
    assert out.tolist() == [x[:8].sum(), x[8:16].sum(), x[16:].sum()]


def test_launches_from_several_threads_are_independent():
    def total(count):
        out = np.zeros(1, int)
        kernel = prelit.kernel(reduce_groups)
        kernel(out, np.arange(count), ndrange=count, workgroup=16, backend="interpreter")
        return out[0]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(total, range(1, 17))) == [sum(range(n)) for n in range(1, 17)]


def test_each_call_of_a_helper_has_its_own_local_array():
    def share(value):
        tile = prelit.local_array(2, int)
        tile[prelit.local_index()] = value
        prelit.barrier()
        return tile

    def swap(out):
        i = prelit.local_index()
        first, second = share(i + 1), share(10 * i + 10)
        out[i] = first[1 - i] + second[1 - i]

    out = np.zeros(2, int)
    launch(swap, out, ndrange=2, workgroup=2)
    assert out.tolist() == [22, 11]


@pytest.mark.parametrize("failing", range(4))
def test_a_failure_releases_the_items_that_wait(failing):
    def fail():
        prelit.barrier()
        assert prelit.global_index() != failing
        prelit.barrier()

    with pytest.raises(AssertionError, match=f"in work-item {failing}"):
        launch(fail, ndrange=4)


def test_different_barriers_are_an_error():
    def wait():
        prelit.barrier()

    def diverge():
        if prelit.local_index() % 2:
            wait()  # odd
        else:
            wait()  # even

    with pytest.raises(prelit.CompileError, match=r"(?s)different barriers.*# even.*# odd"):
        launch(diverge, ndrange=4)


@pytest.mark.parametrize(
    ("function", "dtype", "old", "operands", "new"),
    [
        (prelit.atomic_add, np.int8, 127, (1,), -128),
        (prelit.atomic_add, np.uint8, 0, (255.5,), 255),
        (prelit.atomic_sub, np.uint64, 0, (1,), 2**64 - 1),
        (prelit.atomic_min, np.float32, np.nan, (2,), 2),
        (prelit.atomic_max, np.float64, 1, (np.nan,), 1),
        (prelit.atomic_max, np.uint64, 2**63, (np.uint64(2**63 + 1),), 2**63 + 1),
        (prelit.atomic_and, np.int32, 6, (3,), 2),
        (prelit.atomic_or, np.int32, 6, (3,), 7),
        (prelit.atomic_xor, np.int32, 6, (3,), 5),
        (prelit.atomic_exchange, np.float32, 1, (2,), 2),
        (prelit.atomic_cas, np.float64, 0.0, (-0.0, 1), 0.0),
        (prelit.atomic_cas, np.float64, np.nan, (np.nan, 1), 1),
    ],
)
def test_atomics(function, dtype, old, operands, new):
    def update(x):
        x[0, 0] = function(x, (0, -1), *operands)

    x = np.array([[0, old]], dtype)
    launch(update, x, ndrange=1)
    assert x.tobytes() == np.array([old, new], dtype).tobytes()


def test_bitwise_atomics_refuse_floats():
    with pytest.raises(prelit.CompileError, match="`atomic_or` does not take an array of float64"):
        launch(lambda x: prelit.atomic_or(x, 0, 1), np.zeros(1), ndrange=1)


def test_subgroups_of_a_chosen_size(monkeypatch):
    def collect(out):
        row, i = prelit.global_index()
        if i == 1:
            return
        value = i + 10 * row
        results = (
            prelit.subgroup_size(),
            prelit.subgroup_lane(),
            prelit.subgroup_shuffle(value, -4),
            prelit.subgroup_sum(value),
            prelit.subgroup_min(value * 1.0 if i else np.nan),
            prelit.subgroup_max(value),
            prelit.subgroup_ballot(i != 2),
            prelit.subgroup_any(i == 5),
            prelit.subgroup_all(i > 0),
        )
        for k, result in enumerate(results):
            out[row, i, k] = result

    monkeypatch.setattr(interpreter, "subgroup_size", 4)
    out = np.zeros((2, 6, 9), int)
    launch(collect, out, ndrange=(2, 6), workgroup=(2, 8))
    assert out[0, 3].tolist() == [4, 3, 0, 5, 2, 3, 0b1001, 0, 0]
    assert out[1, 5].tolist() == [4, 1, 14, 29, 14, 15, 0b11, 1, 1]


@pytest.mark.parametrize("size", [0, -4, 3, 128, 4.0, True])
def test_a_bad_subgroup_size_is_refused(size):
    with pytest.raises(ValueError if type(size) is int else TypeError, match="subgroup_size"):
        interpreter.subgroup_size = size


@pytest.mark.parametrize(
    ("allocate", "limit"), [(prelit.local_array, 16), (prelit.private_array, 1)]
)
def test_memory_limits(allocate, limit):
    def use(size):
        allocate(size, np.uint8)
        allocate(size, np.uint8)

    launch(use, limit << 19, ndrange=1)
    with pytest.raises(prelit.CompileError, match=f"limit of {limit} MiB"):
        launch(use, (limit << 19) + 1, ndrange=1)
