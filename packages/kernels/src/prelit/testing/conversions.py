"""Casts and converting stores."""

import math
import operator

import numpy as np
import pytest

from prelit import atomic_add, global_index, kernel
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
_FLOAT_EXTREMES = (
    -128.5,
    -1.0,
    -(2.0**31),
    2.0**32,
    2.0**63,
    -(2.0**63),
    2.0**64,
    np.inf,
    -np.inf,
    np.nan,
)


@kernel
def _store(out, data):
    out[global_index()] = data[global_index()]


@kernel
def _convert(out, data, conversion):
    out[global_index()] = conversion(data[global_index()])


def _to_every_integer(i, data):
    x = data[i]
    signed = (np.int8(x), np.int16(x), np.int32(x), np.int64(x))
    return (*signed, np.uint8(x), np.uint16(x), np.uint32(x), np.int64(np.uint64(x)))


def _floats(dtype):
    with np.errstate(over="ignore"):
        return np.array(_FLOAT_VALUES + _FLOAT_EXTREMES).astype(dtype)


def _fits(value, dtype):
    limits = np.iinfo(dtype)
    return math.isfinite(value) and limits.min <= int(value) <= limits.max


class Conversions(Group):
    @pytest.mark.parametrize("dtype", ["bool", *INTEGERS])
    def test_conversion_between_integers_wraps(self, dtype):
        data = np.array(_INTEGER_VALUES * 2).astype(dtype)
        expected = [data.astype(target).astype(np.int64) for target in INTEGERS]
        self.check(_to_every_integer, data, expected=expected)

    def _check_whole_parts(self, launched, data, target, *arguments):
        """Each value that fits is stored, and each other raises what `int` or NumPy does."""
        fitting = np.array([value for value in data if _fits(value, target)], data.dtype)
        out = self.zeros(len(fitting), target)
        self.launch(launched, out, self.upload(fitting), *arguments, ndrange=len(fitting))
        assert_values(out, np.array(list(map(int, fitting)), target))
        for value in data:
            if not _fits(value, target):
                moved = self.upload(np.append(fitting[1:], value))
                with pytest.raises(ValueError if math.isnan(value) else OverflowError):
                    self.launch(launched, out, moved, *arguments, ndrange=len(fitting))

    @pytest.mark.parametrize("target", ["int8", "uint16", "int32", "int64", "uint64"])
    @pytest.mark.parametrize("dtype", FLOATS)
    def test_conversion_from_float_to_integer_must_fit(self, dtype, target):
        self._check_whole_parts(_convert, _floats(dtype), target, np.dtype(target).type)

    @pytest.mark.parametrize("dtype", FLOATS)
    def test_conversion_from_float_to_weak_int(self, dtype):
        def convert(i, data):
            x = data[i]
            return int(x), math.trunc(float(x)), math.floor(x), math.ceil(x), round(x)

        data = _floats(dtype)
        self.check(convert, data[[_fits(value, np.int64) for value in data]])
        self._check_whole_parts(_convert, data, np.int64, int)

    @pytest.mark.parametrize("rounding", [math.trunc, math.floor, math.ceil, round])
    def test_conversion_by_rounding_must_fit(self, rounding):
        data = np.array([1, 2, 2.0**63, -np.inf, np.nan], np.float32)
        self._check_whole_parts(_convert, data, np.int64, rounding)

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
            return np.uint8(i * 13), np.int8(i * -6), np.uint8(i * 12.5 - 0.5), data.dtype.type(i)

        self.check(convert, sample(np.int16, 20))

    @pytest.mark.parametrize("target", ["uint8", "int32", "uint64"])
    def test_conversion_of_a_weak_int_must_fit(self, target):
        def cast(value):
            return np.dtype(target).type(int(value))

        data = np.array(_INTEGER_VALUES)
        self._check_whole_parts(_convert, data, target, int)
        self._check_whole_parts(_convert, data, target, cast)

    @pytest.mark.parametrize("target", ["bool", "uint8", "uint32", "float32", "complex64"])
    def test_conversion_by_storing_an_integer(self, target):
        data = np.array(_INTEGER_VALUES * 2)
        out = self.zeros(len(data), target)
        self.launch(_store, out, self.upload(data), ndrange=len(data))
        assert_values(out, data.astype(target))

    @pytest.mark.parametrize(("dtype", "target"), [("int64", "int8"), ("uint64", "int64")])
    def test_conversion_by_storing_in_a_signed_element_must_fit(self, dtype, target):
        self._check_whole_parts(_store, np.array(_INTEGER_VALUES).astype(dtype), target)

    @pytest.mark.parametrize("target", ["uint8", "int32", "uint64"])
    def test_conversion_by_storing_a_float(self, target):
        self._check_whole_parts(_store, _floats(np.float32), target)

    @pytest.mark.parametrize(
        "write",
        [
            lambda out, value: operator.setitem(out, 0, value),
            lambda out, value: operator.setitem(out, (0, ...), (1, value)),
            lambda out, value: atomic_add(out, (0, 1), value),
        ],
        ids=["fill", "tuple", "atomic"],
    )
    def test_conversion_by_any_other_write_must_fit(self, write):
        @kernel
        def run(out, value):
            write(out, value)

        out = self.zeros((1, 2), np.uint32)
        self.launch(run, out, 2**32 - 1, ndrange=1)
        assert_values(out[0, 1:], np.array([2**32 - 1], np.uint32))
        with pytest.raises(OverflowError, match="integer 4294967296 out of bounds for uint32"):
            self.launch(run, out, 2**32, ndrange=1)

    def test_conversion_limits_from_finfo_and_iinfo(self):
        def limits(i, single, small):
            floats, integers = np.finfo(single.dtype), np.iinfo(small.dtype)
            return floats.eps, floats.max, floats.tiny, integers.min, np.iinfo(np.uint8).max

        self.check(limits, sample(np.float32), sample(np.int16), dtype=np.float32)
