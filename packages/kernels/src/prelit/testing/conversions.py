"""Casts and converting stores."""

import math

import numpy as np
import pytest

from prelit import global_index, kernel
from prelit.testing.group import COMPLEXES, FLOATS, INTEGERS, Group, assert_values, sample

_INTEGER_VALUES = (0, 1, -1, 127, 128, -129, 255, 256, 40000, -40000, 2**31, 2**32 + 5, -(2**63))
_FLOAT_VALUES = (
    0.0,
    -0.0,
    0.5,
    -0.9,
    1.5,
    2.5,
    -2.5,
    127.9,
    128.0,
    -129.0,
    256.0,
    60000.0,
    2.0**31,
)
_FLOAT_EXTREMES = (-(2.0**31), 2.0**32, 2.0**63, -(2.0**63), 2.0**64, np.inf, -np.inf, np.nan)


@kernel
def _store(out, data):
    out[global_index()] = data[global_index()]


def _to_every_integer(i, data):
    x = data[i]
    signed = (np.int8(x), np.int16(x), np.int32(x), np.int64(x))
    return (*signed, np.uint8(x), np.uint16(x), np.uint32(x), np.uint64(x))


def _floats(dtype):
    with np.errstate(over="ignore"):
        return np.array(_FLOAT_VALUES + _FLOAT_EXTREMES).astype(dtype)


def _saturated(values, dtype, rounding=math.trunc):
    limits = np.iinfo(dtype)
    finite = np.nan_to_num(values.astype(np.float64)).tolist()
    return np.array([min(max(rounding(value), limits.min), limits.max) for value in finite], dtype)


class Conversions(Group):
    @pytest.mark.parametrize("dtype", ["bool", *INTEGERS])
    def test_conversion_between_integers_wraps(self, dtype):
        data = np.array(_INTEGER_VALUES * 2).astype(dtype)
        expected = [data.astype(target).astype(np.int64) for target in INTEGERS]
        self.check(_to_every_integer, data, expected=expected)

    @pytest.mark.parametrize("dtype", FLOATS)
    def test_conversion_from_float_to_integer_saturates(self, dtype):
        data = _floats(dtype)
        expected = [_saturated(data, target).astype(np.int64) for target in INTEGERS]
        self.check(_to_every_integer, data, expected=expected)

    @pytest.mark.parametrize("dtype", FLOATS)
    def test_conversion_from_float_to_weak_int(self, dtype):
        def convert(i, data):
            x = data[i]
            return int(x), math.trunc(x), math.floor(x), math.ceil(x), round(x)

        data, roundings = _floats(dtype), (int, math.trunc, math.floor, math.ceil, round)
        self.check(convert, data, expected=[_saturated(data, np.int64, each) for each in roundings])

    @pytest.mark.parametrize("dtype", FLOATS + COMPLEXES)
    def test_conversion_to_floats_rounds_to_nearest(self, dtype):
        def convert(i, signed, unsigned, single, target):
            return (
                target(signed[i]),
                target(unsigned[i]),
                target(single[i]),
                target(i > 3),
                target(i),
            )

        signed = np.array((*_INTEGER_VALUES, 2049, 2051, 2**24 + 1, 2**24 + 3, 2**53 + 1))
        single = np.linspace(-70000, 70000, len(signed), dtype=np.float32)
        unsigned = signed.astype(np.uint64)
        self.check(convert, signed, unsigned, single, np.dtype(dtype).type, dtype=dtype)

    def test_conversion_from_float64_rounds_once(self):
        def narrow(i, data):
            return np.float16(data[i]), np.float32(data[i])

        self.require("float16")
        # Through float32 the first would land on a tie, and round down.
        values = [1 + 2.0**-11 + 2.0**-30, 0.1, 65519.9, 65520.0, 1e300, -0.0, np.nan]
        self.check(narrow, np.array(values * 3), dtype=np.float64)

    def test_conversion_to_bool(self):
        def convert(i, single, wide):
            return bool(single[i]), np.bool_(single[i]), bool(wide[i]), 1 if single[i] else 0

        single = _floats(np.float32)
        self.check(convert, single, sample(np.int64, len(single)) // 8 << 40)

    def test_conversion_of_weak_numbers(self):
        def convert(i, data):
            return np.uint8(i * 20), np.int8(i * -20), np.uint8(i * 20.5 - 100), data.dtype.type(i)

        i = np.arange(20)
        expected = [
            i * 20 % 256,
            (i * -20).astype(np.int8),
            _saturated(i * 20.5 - 100, np.uint8),
            i,
        ]
        self.check(convert, sample(np.int16, 20), expected=expected)

    @pytest.mark.parametrize("target", ["bool", "int8", "uint32", "float32", "complex64"])
    def test_conversion_by_storing_an_integer(self, target):
        data = np.array(_INTEGER_VALUES * 2)
        out = self.zeros(len(data), target)
        self.launch(_store, out, self.upload(data), ndrange=len(data))
        assert_values(out, data.astype(target))

    @pytest.mark.parametrize("target", ["uint8", "int32", "uint64"])
    def test_conversion_by_storing_a_float(self, target):
        data = _floats(np.float32)
        out = self.zeros(len(data), target)
        self.launch(_store, out, self.upload(data), ndrange=len(data))
        assert_values(out, _saturated(data, target))

    def test_conversion_limits_from_finfo_and_iinfo(self):
        def limits(i, single, small):
            floats, integers = np.finfo(single.dtype), np.iinfo(small.dtype)
            return floats.eps, floats.max, floats.tiny, integers.min, np.iinfo(np.uint8).max

        self.check(limits, sample(np.float32), sample(np.int16), dtype=np.float32)
