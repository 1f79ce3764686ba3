"""Operators on each dtype, and on weak numbers."""

import math

import numpy as np
import pytest

from prelit import global_index, kernel
from prelit.testing.group import (
    COMPLEXES,
    FLOATS,
    INTEGERS,
    ITEMS,
    Group,
    all_pairs,
    assert_values,
    sample,
)

# Devices may flush subnormals, so there are none among these or their sums and products.
_FLOAT_VALUES = (0.0, -0.0, 1.0, -2.5, 0.1, 3.0, 1000.0, np.inf, -np.inf, np.nan)


class Arithmetic(Group):
    @pytest.mark.parametrize("dtype", INTEGERS)
    def test_arithmetic_on_integers(self, dtype):
        def operate(i, x, y):
            a, b = x[i], y[i]
            arithmetic = (a + b, a - b, a * b, a // b, a % b, a ** (b & 3), -a, abs(a))
            bitwise = (a & b, a | b, a ^ b, ~a, a << b, a >> b)
            return arithmetic + bitwise + (a < b, a <= b, a == b, a != b, min(a, b), max(a, b))

        limits = np.iinfo(dtype)
        small = np.array([0, 1, 3, 7, limits.bits, -1, -7]).astype(dtype)
        values = np.concatenate([small, np.array([limits.min, limits.max], dtype)])
        self.check(operate, *all_pairs(values), dtype=dtype if dtype == "uint64" else np.int64)

    @pytest.mark.parametrize("dtype", FLOATS)
    def test_arithmetic_on_floats(self, dtype):
        def operate(i, x, y):
            a, b = x[i], y[i]
            comparisons = (a < b, a <= b, a > b, a >= b, a == b, a != b)
            return (a + b, a - b, a * b, a**2, -a, abs(a), min(a, b), max(a, b), *comparisons)

        self.check(operate, *all_pairs(np.array(_FLOAT_VALUES, dtype)), dtype=dtype)

    @pytest.mark.parametrize("dtype", FLOATS)
    def test_arithmetic_divides_floats(self, dtype):
        def divide(i, x, y):
            return x[i] / y[i], x[i] // y[i], x[i] % y[i], np.sqrt(x[i])

        self.check(divide, *all_pairs(np.array(_FLOAT_VALUES, dtype)), dtype=dtype, ulps=3)

    @pytest.mark.parametrize("dtype", COMPLEXES)
    def test_arithmetic_on_complex_numbers(self, dtype):
        def operate(i, x, y):
            a, b = x[i], y[i]
            parts = (a.real, a.imag, a.conjugate(), abs(a))
            return (a + b, a - b, a * b, a / b, -a, a**2, 2j * a, a == b, a != b, *parts)

        values = np.array([1, 1j, -2.5 + 0.5j, 3 - 4j, 100 + 0.25j], dtype)
        self.check(operate, *all_pairs(values), dtype=dtype, ulps=8)

    def test_arithmetic_on_booleans(self):
        def operate(i, x, y):
            a, b = x[i], y[i]
            return a + b, a * b, a & b, a | b, a ^ b, ~a, not a, a < b, a + 1, bool(a) + bool(b)

        self.check(operate, sample() > 0, sample(seed=1) > 0)

    def test_arithmetic_promotes_mixed_integers(self):
        def operate(i, signed, unsigned, wide):
            a, b, c = signed[i], unsigned[i], wide[i]
            return a * b * b, a + c, b - c, a < c, np.int64(a) < np.uint64(c), a // b

        self.check(operate, sample(np.int8), sample().astype(np.uint8), sample().astype(np.uint32))

    def test_arithmetic_with_weak_numbers_keeps_the_dtype(self):
        def operate(i, small, single, factor):
            a, b = small[i], single[i]
            return a * 100, a * factor, 100 - a * i, b + 2.0**25 - 2.0**25, b * 0.1 == 0.1 * b

        self.check(operate, sample(np.int8), sample(np.float32), 50)

    def test_arithmetic_on_weak_ints_floors(self):
        def operate(i, data):
            n = int(data[i])
            return n // 3, n % -3, n // (i + 1), n % ~i, n * 2**58, n << 58, n >> 70, (i - 18) // 4

        self.check(operate, sample(np.int64))

    def test_arithmetic_on_weak_floats_does_not_trap(self):
        def operate(i, data):
            zero = float(data[i])
            return 1.0 / zero, -1 / zero, zero / zero, math.sqrt(zero - 1), (zero - 8.0) ** 0.5

        expected = [np.inf, -np.inf, np.nan, np.nan, np.nan]
        self.check(operate, np.zeros(ITEMS, np.float32), dtype=np.float32, expected=expected)

    def test_arithmetic_with_constants_past_64_bits(self):
        def operate(i, data):
            return data[i] & (2**64 - 1), data[i] ^ 0x9E3779B97F4A7C15, data[i] < 2**70, i < 2**64

        self.check(operate, sample().astype(np.uint64), dtype=np.uint64)

    def test_arithmetic_accumulates_in_the_dtype_of_the_data(self):
        def total(i, data):
            accumulator = 0
            for k in range(i + 1):
                accumulator += data[k]
            return accumulator, isinstance(accumulator, np.uint8)

        self.check(total, np.full(ITEMS, 6, np.uint8))

    def test_arithmetic_with_fastmath_keeps_nan_and_infinity(self):
        @kernel(fastmath=True)
        def operate(out, data):
            i = global_index()
            out[0, i] = data[i] * 3 + 1
            out[1, i] = math.isnan(data[i]) + 2 * math.isinf(data[i]) + 4 * (data[i] != data[i])

        data, out = np.array(_FLOAT_VALUES * 2, np.float32), self.zeros((2, 20), np.float32)
        self.launch(operate, out, self.upload(data), ndrange=20)
        assert_values(out, [data * 3 + 1, 5 * np.isnan(data) + 2 * np.isinf(data)], ulps=4)
