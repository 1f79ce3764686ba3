"""Tuples, named tuples, dataclasses and structured dtypes."""

import operator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pytest

from prelit import function, global_index, kernel, overload
from prelit.testing.group import ITEMS, Group, assert_values, sample


class Interval(NamedTuple):
    low: Any
    high: Any = 10

    @property
    def width(self):
        return self.high - self.low

    def clamp(self, value):
        return min(max(value, self.low), self.high)


@dataclass(frozen=True)
class Vector:
    x: Any
    y: Any

    def __add__(self, other):
        return Vector(self.x + other.x, self.y + other.y)

    def __rmul__(self, factor):
        return Vector(factor * self.x, factor * self.y)

    def __neg__(self):
        return Vector(-self.x, -self.y)

    def __lt__(self, other):
        return self.dot(self) < other.dot(other)

    def dot(self, other):
        return self.x * other.x + self.y * other.y

    @staticmethod
    def diagonal(length):
        return Vector(length, length)


@dataclass
class Ring:
    """A record that holds an array and another record."""

    data: Any
    window: Interval

    def __getitem__(self, index):
        return self.data[index % self.window.width + self.window.low]


@dataclass(frozen=True)
class Dual:
    """Has no operators of its own: kernels get them from overloads."""

    value: Any
    slope: Any


@overload(operator.mul, Dual, object)
def _scale_dual(left, right):
    return Dual(left.value * right, left.slope * right)


@overload(operator.mul, Dual, Dual)
def _multiply_duals(left, right):
    return Dual(left.value * right.value, left.value * right.slope + left.slope * right.value)


class Records(Group):
    def test_tuples_nest_and_unpack(self):
        def unpack(i, data, given):
            (a, (b, c)), d = given, data[i]
            first, *middle, last = (a, b, c, d, i)
            a, d = d, a
            joined = (first, last) + given[1][::-1]
            return (a, d, middle[2], len(middle), *joined[1:], joined[-1])

        self.check(unpack, sample(), (1, (np.int8(2), np.int64(3))))

    def test_tuples_are_indexed_and_compared_at_run_time(self):
        def look(i, data):
            pairs = ((1, 2), (i, 4), (5, -i))
            mixed = (data[i], 7, np.int8(i))
            tests = ((i % 3, 2) == (1, 2), (i, i) != (4, 4), i in (3, 5, 30), data[i] not in (0, i))
            return (*pairs[i % 3], pairs[-1 - i % 3][i % 2], mixed[i % 3], *tests)

        self.check(look, sample())

    def test_tuples_unpack_into_a_list_under_a_star(self):
        @function
        def split(given):
            _, *rest = given
            return rest[::-1] + rest * 1, isinstance(rest, list), isinstance(tuple(rest), tuple)

        assert split((1, 2, 3), backend=self.device) == ([3, 2, 2, 3], True, True)

    def test_tuples_are_built_over_constant_ranges(self):
        def build(i, data):
            window = tuple(data[i - k] * k for k in range(9))
            pairs = tuple(i * a + b for a in range(3) for b in range(a) if b != 1)
            return *window, *pairs, len(tuple(k for k in range(0)))

        self.check(build, sample())

    def test_records_as_named_tuples(self):
        def use(i, data, given):
            made = Interval(high=i, low=-i)
            low, high = made
            return given.clamp(data[i]), made.width, Interval(i).high, made[0], low * high

        self.check(use, sample(), Interval(-3, 5))

    def test_records_as_dataclasses_with_operators(self):
        def use(i, data, given):
            made = 2 * Vector(data[i], y=data[-i]) + -given
            return made.x, made.y, made.dot(Vector.diagonal(i)), made < given, made == given

        self.check(use, sample(), Vector(np.int32(9), np.int32(-20)))

    def test_records_meet_after_branches_and_around_loops(self):
        def walk(i, data):
            place = Vector(0, 0)
            for k in range(i % 5):
                step = Vector(data[k], 1) if data[i] > 0 else Vector(1, data[k])
                place = place + step
            return place.x, place.y

        self.check(walk, sample())

    def test_records_hold_arrays(self):
        @kernel
        def gather(target, source):
            i = global_index()
            target.data[i] = source[i] + Ring(source.data, Interval(0, 2))[i]

        data, out = sample(), self.zeros(ITEMS)
        self.launch(gather, Ring(out, Interval(0)), Ring(self.upload(data), Interval(3, 8)))
        i = np.arange(ITEMS)
        assert_values(out, data[i % 5 + 3] + data[i % 2])

    def test_records_take_operators_from_overloads(self):
        def differentiate(i, data):
            x = Dual(data[i], 1)
            y = x * x * x * 2
            return y.value, y.slope

        data = sample()
        self.check(differentiate, data, expected=[2 * data**3, 6 * data**2])

    def test_records_are_returned_by_functions(self):
        @function
        def summarise(data):
            return Interval(min(data), max(data)), (Vector(len(data), 0.5), None)

        data = sample()
        interval, rest = summarise(self.upload(data), backend=self.device)
        assert (type(interval), type(interval.low)) == (Interval, np.int32)
        assert (interval, rest) == ((data.min(), data.max()), (Vector(ITEMS, 0.5), None))

    @pytest.mark.parametrize("align", [True, False], ids=["aligned", "packed"])
    def test_records_in_structured_arrays(self, align):
        @kernel
        def move(bodies):
            i = global_index()
            body = bodies[i]
            body["place"][i % 3] += bodies["speed"][i] * body["state"]["steps"]
            bodies[i]["state"]["steps"] += 1
            bodies["tag"][i] = i

        state = np.dtype([("alive", "?"), ("steps", "i2")], align=align)
        fields = [("tag", "u1"), ("speed", "f4"), ("place", "f4", (3,)), ("state", state)]
        bodies = np.zeros(ITEMS, np.dtype(fields, align=align))
        bodies["speed"], bodies["place"] = sample(), sample(shape=(ITEMS, 3))
        bodies["state"]["alive"], bodies["state"]["steps"] = True, sample(seed=1)
        moved = self.upload(bodies)
        self.launch(move, moved)
        i = np.arange(ITEMS)
        bodies["place"][i, i % 3] += bodies["speed"] * bodies["state"]["steps"]
        bodies["state"]["steps"] += 1
        bodies["tag"] = i
        assert_values(moved, bodies)

    def test_records_in_structured_arrays_have_attributes(self):
        @kernel
        def swap(points):
            point = points[global_index()]
            point.x, point.y = point.y, point.x

        points = np.zeros(ITEMS, [("x", "i4"), ("y", "i4")])
        points["x"], points["y"] = sample(), sample(seed=1)
        moved = self.upload(points)
        self.launch(swap, moved)
        assert_values(moved.to_numpy()["x"], points["y"])
        assert_values(moved.to_numpy()["y"], points["x"])
