"""Functions as values, compile-time arguments, and captured names."""

import math
import operator
from types import SimpleNamespace

import numpy as np

from prelit import Val, function, global_index, kernel, unroll
from prelit.testing.group import ITEMS, Group, assert_values, sample

_OFFSET = 3


@kernel
def _map(out, operation, data):
    out[global_index()] = operation(data[global_index()])


def _double(value):
    return 2 * value


def _adder(amount):
    return lambda value: value + amount


class Closures(Group):
    def _assert_maps(self, operation, data, expected):
        out = self.zeros(ITEMS, np.float32)
        self.launch(_map, out, operation, self.upload(data))
        assert_values(out, expected)

    def test_closures_and_functions_as_arguments(self):
        data = sample()
        self._assert_maps(_double, data, 2 * data)
        self._assert_maps(lambda value: value - 1, data, data - 1)
        self._assert_maps(abs, data, abs(data))
        self._assert_maps(np.square, data, data**2)
        self._assert_maps(operator.neg, data, -data)
        self._assert_maps(function(_double), data, 2 * data)

    def test_closures_of_one_function_keep_their_own_values(self):
        data = sample(np.float32)
        for amount in (1, 2, 0.5, 0.25, 1):
            self._assert_maps(_adder(amount), data, data + amount)

    def test_closures_capture_arrays(self):
        def reader(table):
            return lambda index: table[index]

        for seed in (1, 2):
            table = sample(seed=seed)
            self._assert_maps(reader(self.upload(table)), sample(), table[sample()])

    def test_closures_write_captured_arrays(self):
        out = self.zeros(ITEMS)

        @kernel
        def number():
            out[global_index()] += global_index()

        self.launch(number)
        self.launch(number)
        assert_values(out, 2 * np.arange(ITEMS))

    def test_closures_made_in_a_kernel(self):
        def compose(outer, inner):
            return lambda value: outer(inner(value))

        def use(i, data):
            scale = data[i]

            def scaled(value, extra=i):
                return scale * value + extra + data[0]

            before = scaled(2)
            scale = data[-i]
            return before, scaled(2), compose(_adder(i), scaled)(3), (lambda: i * i)()

        self.check(use, sample())

    def test_closures_see_a_rebound_cell_at_the_next_launch(self):
        @kernel
        def apply(out):
            out[global_index()] = helper(global_index()) * factor

        out, i = self.zeros(ITEMS, np.float32), np.arange(ITEMS)
        for helper, factor in [(_double, 0.5), (_double, 1.5), (_adder(4), 1.5), (_double, 3)]:
            self.launch(apply, out)
            assert_values(out, helper(i) * factor)

    def test_closures_see_a_rebound_global_at_the_next_launch(self, monkeypatch):
        def shift(value):
            return value + _OFFSET

        self._assert_maps(shift, sample(), sample() + 3)
        monkeypatch.setitem(globals(), "_OFFSET", 4)
        self._assert_maps(shift, sample(), sample() + 4)

    def test_closures_read_attributes_and_items_of_captured_objects(self):
        settings, weights, names = SimpleNamespace(gain=2), [5, 6], {"bias": 7}

        def weigh(value):
            return settings.gain * value + weights[1] + names["bias"] + int(math.pi)

        self._assert_maps(weigh, sample(), 2 * sample() + 16)
        settings.gain, weights[1], names["bias"] = 3, 16, 27
        self._assert_maps(weigh, sample(), 3 * sample() + 46)

    def test_closures_and_constants_as_compile_time_arguments(self):
        @kernel
        def power(out, count, dtype, mode, bias):
            result = dtype(1)
            for _ in unroll(range(count)):
                result *= dtype(global_index())
            if mode == "negate":
                result = -result
            out[global_index()] = result if bias is None else result + bias[0]

        out, i = self.zeros(ITEMS), np.arange(ITEMS)
        self.launch(power, out, Val(2), np.uint8, "keep", None)
        assert_values(out, i**2 % 256)
        self.launch(power, out, Val(3), np.int32, "negate", self.upload([5]))
        assert_values(out, 5 - i**3)
