"""Failures in a running kernel, and launches that are refused."""

import inspect
import math
import re
from pathlib import Path

import numpy as np
import pytest

from prelit import (
    atomic_add,
    barrier,
    global_index,
    kernel,
    local_array,
    local_index,
    private_array,
)
from prelit.testing.group import ITEMS, WORKGROUP, Group, assert_values, sample


class DomainError(ValueError):
    pass


@kernel
def _gather(out, source, places):
    i = global_index()
    out[i] = source[places[i]]


def _assert_points_at(error, function, text):
    """The message names this file, and the line of `function` that holds `text`."""
    lines, first = inspect.getsourcelines(function)
    line = first + next(offset for offset, each in enumerate(lines) if text in each)
    assert re.search(rf"{Path(__file__).name}\D+{line}\b", str(error)), str(error)


class Exceptions(Group):
    @pytest.mark.parametrize("index", [11, -12, 2**32, -(2**63)])
    def test_exception_names_the_array_index_shape_and_line(self, index):
        places = np.arange(ITEMS) % 11
        places[29] = index
        with pytest.raises(IndexError) as caught:
            self.launch(_gather, self.zeros(ITEMS), self.zeros(11), self.upload(places))
        for part in ("source", str(index), "(11,)"):
            assert part in str(caught.value), str(caught.value)
        _assert_points_at(caught.value, _gather.function, "source[")

    def test_exception_for_an_unsigned_index_that_is_not_negative(self):
        places = self.upload(np.full(ITEMS, 2**64 - 1, np.uint64))
        with pytest.raises(IndexError):
            self.launch(_gather, self.zeros(ITEMS), self.zeros(11), places)

    def test_exception_leaves_memory_outside_the_array_alone(self):
        @kernel
        def overrun(rows):
            rows[1, global_index()] = 1

        rows = self.zeros((3, 20))
        with pytest.raises(IndexError):
            self.launch(overrun, rows)
        assert_values(rows.to_numpy()[::2], np.zeros((2, 20)))

    @pytest.mark.parametrize("case", range(5), ids=["local", "private", "atomic", "view", "tuple"])
    def test_exception_for_every_kind_of_index(self, case):
        @kernel
        def overrun(out, case, limit):
            i = global_index()
            index = limit if i == 29 else 0
            tile, own = local_array((WORKGROUP, 3), np.int32), private_array(3, np.int32)
            tile[local_index(), index if case == 0 else 0] = 1
            own[index if case == 1 else 0] = 1
            atomic_add(out[i], index if case == 2 else 0, 1)
            out[i, :3][index if case == 3 else 1] += (4, 5, 6)[index if case == 4 else 0]

        out = self.zeros((ITEMS, 3), np.int32)
        self.launch(overrun, out, case, 2, workgroup=WORKGROUP)
        assert_values(out.to_numpy()[:29], np.tile([1, 4, 0] if case != 3 else [5, 0, 0], (29, 1)))
        with pytest.raises(IndexError):
            self.launch(overrun, out, case, 3, workgroup=WORKGROUP)

    def test_exception_from_an_assert(self):
        @kernel
        def check(data):
            i = global_index()
            assert data[i] != 98
            assert data[i] != 99, f"item {i} holds {data[i]}"

        data = sample()
        self.launch(check, self.upload(data))
        for value, message in [(98, None), (99, "item 21 holds 99")]:
            data[21] = value
            with pytest.raises(AssertionError, match=message) as caught:
                self.launch(check, self.upload(data))
            _assert_points_at(caught.value, check.function, f"!= {value}")

    def test_exception_raised_in_a_helper(self):
        def checked(value):
            if value == 98:
                raise NotImplementedError
            if value == 99:
                raise DomainError(f"{value:.1f} is too large")
            return value

        @kernel
        def double(data):
            data[global_index()] = 2 * checked(data[global_index()])

        data = sample(np.float32)
        data[ITEMS - 1] = 98
        with pytest.raises(NotImplementedError):
            self.launch(double, self.upload(data))
        data[ITEMS - 1] = 99
        with pytest.raises(DomainError, match=r"99\.0 is too large") as caught:
            self.launch(double, self.upload(data))
        _assert_points_at(caught.value, checked, "raise DomainError")

    def test_exception_of_one_item_when_several_fail(self):
        @kernel
        def fail():
            i = global_index()
            if i % 10 == 3:
                raise ValueError(f"item {i} and its square {i * i}.")

        with pytest.raises(ValueError, match="its square") as caught:
            self.launch(fail, ndrange=301)
        [(item, square)] = re.findall(r"item (\d+) and its square (\d+)\.", str(caught.value))
        assert (int(item) % 10, int(square)) == (3, int(item) ** 2)

    def test_exception_before_a_barrier_does_not_hang(self):
        @kernel
        def fail(out):
            for step in range(3):
                if global_index() == 11 and step == 1:
                    raise RuntimeError("gave up")
                barrier()
                out[global_index()] += 1

        out = self.zeros(ITEMS)
        with pytest.raises(RuntimeError, match="gave up"):
            self.launch(fail, out, workgroup=WORKGROUP)
        assert out.to_numpy()[11] == 1

    @pytest.mark.parametrize(
        ("operation", "good", "bad", "error"),
        [
            (lambda n: np.int8(1) + n, 100, 128, OverflowError),
            (lambda n: np.uint64(1) * n, 100, -1, OverflowError),
            (lambda n: np.int32(2) ** n, 3, -1, ValueError),
            (lambda n: math.isqrt(n), 17, -1, ValueError),
            (lambda n: sum(range(0, 9, n)), 2, 0, ValueError),
        ],
        ids=["overflow", "unsigned", "power", "isqrt", "step"],
    )
    def test_exception_from_an_operation(self, operation, good, bad, error):
        @kernel
        def apply(data):
            data[global_index()] = operation(int(data[global_index()]))

        data = self.upload(np.full(ITEMS, good))
        self.launch(apply, data)
        assert_values(data, np.full(ITEMS, operation(good)))
        with pytest.raises(error):
            self.launch(apply, self.upload(np.where(np.arange(ITEMS) == 19, bad, good)))

    def test_exception_only_where_control_reaches(self):
        def guarded(i, data, empty):
            following = data[i + 1] if i + 1 < len(data) else 0
            rising = i > 0 and i < 10 and data[4 * i] > 0
            small = np.int8(0) + 10 * i if i < 12 else 0
            return following, rising, small, empty[0] if i < 0 else 1, sum(empty)

        self.check(guarded, sample(), np.zeros(0, np.int32))

    def test_exception_does_not_spoil_the_next_launch(self):
        data, out = sample(np.int64), self.zeros(ITEMS)
        with pytest.raises(IndexError):
            self.launch(_gather, out, self.upload(data), self.upload(np.arange(ITEMS) + 1))
        self.launch(_gather, out, self.upload(data), self.upload(np.arange(ITEMS) - 1))
        assert_values(out, np.roll(data, 1))

    @pytest.mark.parametrize(
        ("sizes", "error"),
        [
            ({"ndrange": -1}, ValueError),
            ({"ndrange": 2.5}, TypeError),
            ({"workgroup": 0}, ValueError),
            ({"workgroup": (2, 4)}, ValueError),
        ],
        ids=["negative", "float", "empty-group", "rank"],
    )
    def test_exception_for_bad_sizes_before_anything_runs(self, sizes, error):
        out = self.zeros(ITEMS)
        with pytest.raises(error, match=r"ndrange|workgroup"):
            self.launch(_gather, out, self.upload([1]), self.zeros(ITEMS), **sizes)
        assert_values(out, np.zeros(ITEMS))
