"""Two mappings of one file are the same memory."""

import mmap
import os
from multiprocessing.shared_memory import SharedMemory

import numpy as np
import pytest

import prelit
from prelit.interpreter import DataRace

COUNT = 3 * mmap.ALLOCATIONGRANULARITY // 8


@prelit.function
def count_up(a, b):
    for i in range(1, len(a)):
        a[i] = b[i - 1] + 1
    return a[-1]


@pytest.fixture
def path(tmp_path):
    np.zeros(COUNT, np.int64).tofile(tmp_path / "data")
    return tmp_path / "data"


def by_memmap(path, mode="r+"):
    return np.memmap(path, np.int64, mode)


def by_mmap(path):
    with open(path, "r+b") as file:
        return np.frombuffer(mmap.mmap(file.fileno(), 0), np.int64)


@pytest.mark.parametrize(
    "mapped", [by_memmap, by_mmap, lambda x: np.asarray(by_memmap(x))[:], lambda x: by_mmap(x).data]
)
def test_a_loop_sees_its_writes_through_the_other_mapping(path, mapped):
    assert count_up(np.zeros(COUNT, np.int64), np.zeros(COUNT, np.int64)) == 1
    assert count_up(np.zeros(COUNT, np.int64)[:], np.zeros(COUNT, np.int64)[:]) == 1
    assert count_up(mapped(path), np.zeros(COUNT, np.int64)) == 1
    for _ in range(2):  # a new plan, and then that plan again
        by_memmap(path)[:] = 0
        assert count_up(mapped(path), mapped(path)) == COUNT - 1


def test_the_other_mapping_may_be_read_only(path):
    assert count_up(by_memmap(path), by_memmap(path, "r")) == COUNT - 1


def test_mappings_of_two_files_stay_apart(path):
    np.zeros(COUNT, np.int64).tofile(other := path.with_name("other"))
    assert count_up(by_memmap(path), by_memmap(other)) == 1


def test_windows_that_neither_mapping_covers(path):
    page = COUNT // 3
    later, earlier = (np.memmap(path, np.int64, "r+", 8 * n, 2 * page) for n in (page, 0))
    count_up(later, earlier)
    assert later.tolist() == [0, *[1] * (page + 1), *[2] * (page - 2)]
    if os.name == "posix":  # Windows does not delete a file that is mapped
        path.unlink()
        with pytest.raises(ValueError, match=r"`a` is written.*views of one mapping"):
            count_up(later, earlier)


def test_a_private_copy_that_is_written_is_apart_and_one_that_is_read_is_refused(path):
    assert count_up(by_memmap(path, "c"), by_memmap(path)) == 1
    with pytest.raises(ValueError, match="second mapping"):
        count_up(by_memmap(path), by_memmap(path, "c"))


def test_shared_memory_that_is_opened_twice():
    first = SharedMemory(create=True, size=800)
    second = SharedMemory(first.name)
    try:
        assert count_up(*(np.ndarray(100, np.int64, x.buf) for x in (first, second))) == 99
    finally:
        first.unlink()


def test_updates_through_two_mappings_lose_nothing(path):
    @prelit.kernel
    def spread(left, right):
        i = prelit.global_index()
        left[i] += 1
        right[i] += 1

    a, b = by_memmap(path), by_memmap(path)
    spread(a[:-1], b[1:], ndrange=COUNT - 1)
    assert a.tolist() == [1, *[2] * (COUNT - 2), 1]


def test_the_interpreter_finds_a_race_between_them(path):
    @prelit.kernel
    def shift(a, b):
        a[prelit.global_index()] = b[prelit.global_index() + 1]

    with pytest.raises(DataRace):
        shift(by_memmap(path), by_memmap(path), ndrange=4, backend="interpreter")


def test_map_reads_all_before_it_writes(path):
    a, b = by_memmap(path), by_memmap(path)
    a[:] = np.arange(COUNT)
    prelit.algorithms.map(lambda x: x, b[:-1], out=a[1:])
    assert a.tolist() == [0, *range(COUNT - 1)]
