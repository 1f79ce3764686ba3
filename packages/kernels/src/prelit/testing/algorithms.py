"""`prelit.algorithms`, and the operators that arrays get through it."""

import numpy as np
import pytest

from prelit import algorithms
from prelit.testing.group import Group, assert_values, sample

# One tile of a row and a ragged piece, so that partial results are combined.
LONG = 1100


def _last_not_zero(earlier, later):
    return later if later else earlier


class Algorithms(Group):
    def check_result(self, result, expected):
        assert result.dtype == expected.dtype
        assert result.backend is self.device
        assert_values(result, expected)

    def test_algorithms_broadcast_and_then_sum(self):
        x, y = sample(np.float32, (5, 19)), sample(np.float32, (5, 1), seed=1)
        result = self.upload(x) * self.upload(y)
        self.check_result(result, x * y)
        total = algorithms.sum(result)
        assert (type(total), total) == (np.float32, (x * y).sum())
        assert result.sum() == total

    def test_algorithms_map_to_an_array_that_overlaps(self):
        x = sample(np.int16)
        data = self.upload(x)
        algorithms.map(lambda a, b: a - b, data[:-1], 3, out=data[1:])
        assert_values(data, [x[0], *(x[:-1] - 3)])

    def test_algorithms_reduce_along_each_axis(self):
        x = sample(np.int8, (70, 5))
        self.check_result(algorithms.sum(self.upload(x), 0), x.sum(0))
        self.check_result(algorithms.any(self.upload(x > 15), -1), (x > 15).any(-1))
        x = np.where(x == 20, np.nan, x).astype(np.float32)
        self.check_result(algorithms.max(self.upload(x), 1), x.max(1))

    def test_algorithms_reduce_in_order(self):
        x = sample(np.int32, LONG)
        x[-80:] = 0
        assert algorithms.reduce(_last_not_zero, self.upload(x), 99) == x[x != 0][-1]

    def test_algorithms_refuse_an_operator_that_is_not_associative(self):
        x = self.upload(sample(np.float32))
        with pytest.raises(ValueError, match="not associative"):
            algorithms.reduce(lambda total, value: total + value * value, x, 0.0)
        with pytest.raises(ValueError, match="not associative"):
            algorithms.scan(lambda total, value: total - value, x)
            self.device.synchronize()

    def test_algorithms_add_up_rounding_errors(self):
        x = np.array([2.0**24, *[1] * 62], np.float32)
        assert algorithms.sum(self.upload(x)) == 2**24 + 62

    @pytest.mark.parametrize("shape", [(LONG,), (70, 3)], ids=str)
    def test_algorithms_scan(self, shape):
        x = sample(np.float32, shape)
        self.check_result(algorithms.scan(np.add, self.upload(x)), x.cumsum(0))

    def test_algorithms_sort_stably_with_nan_last(self):
        x = sample(np.float32, 150)
        x[::13], x[5::17] = np.nan, -0.0
        data, ordered = self.upload(x), np.sort(x, kind="stable")
        self.check_result(algorithms.argsort(data), np.argsort(x, kind="stable"))
        self.check_result(algorithms.sort(data), ordered)
        found = algorithms.searchsorted(self.upload(ordered), data, "right")
        self.check_result(found, np.searchsorted(ordered, x, "right"))
