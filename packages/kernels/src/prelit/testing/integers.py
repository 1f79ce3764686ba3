"""Python ints, and the integers that they have met, give Python's value or raise."""

import contextlib
import math

import numpy as np
import pytest

from prelit import function, global_index, kernel, subgroup_sum, unroll
from prelit.testing.group import ITEMS, Group, assert_values, sample

_SMALLEST, _LARGEST = -(2**63), 2**63 - 1
_MULTIPLIER, _WORD = 6364136223846793005, 2**64 - 1


@kernel
def _apply(out, operation, first, second):
    i = global_index()
    out[i] = operation(int(first[i]), int(second[i]))


@kernel
def _reduce(out, operation, data):
    out[global_index()] = operation(data)


def _on_host(array):
    return array if isinstance(array, np.ndarray) else array.to_numpy()


def _loop(data):
    total = 0
    for value in data:
        total += value
    return total


def _unrolled(data):
    total = 0
    for k in unroll(range(3)):
        total = data[k] + total
    return total


def _straight(data):
    total = 0
    total += data[0]
    total = total + data[1] + data[2]
    return total


#: Each has operands that just fit, and operands that just do not.
_AT_THE_EDGE = {
    "add": (lambda a, b: a + b, (_LARGEST - 1, 1), (_LARGEST, 1)),
    "subtract": (lambda a, b: a - b, (-1, _LARGEST), (-2, _LARGEST)),
    "multiply": (lambda a, b: a * b, (-(2**32), 2**31), (2**32, 2**31)),
    "literal": (lambda a, b: 3 * a, (_LARGEST // 3, 0), (_LARGEST // 3 + 1, 0)),
    "modulo": (lambda a, b: a * b % 1_000_000_007, (3037000499,) * 2, (3037000500,) * 2),
    "negate": (lambda a, b: -a, (-_LARGEST, 0), (_SMALLEST, 0)),
    "abs": (lambda a, b: abs(a), (-_LARGEST, 0), (_SMALLEST, 0)),
    "divide": (lambda a, b: a // b, (-_LARGEST, -1), (_SMALLEST, -1)),
    "power": (lambda a, b: a**b, (-2, 63), (2, 63)),
    "cube": (lambda a, b: a**3, (-(2**21), 0), (2**21, 0)),
    "shift": (lambda a, b: a << b, (-1, 63), (1, 63)),
    "far shift": (lambda a, b: a << b, (0, 200), (1, 200)),
    "high bits": (lambda a, b: (a * b >> 33) & 0xFFFFFFFF, (2**31, 2**31), (2**32, 2**32)),
    "negative mask": (lambda a, b: (a * a) & b, (2**31, -2), (2**32, -2)),
    "wide negative mask": (
        lambda a, b: (a * a) & int(np.int64(~np.uint64(b))),
        (2**31, 2),
        (2**32, 2),
    ),
    "store under a wide mask": (
        lambda a, b: (max(a, 0) * 4) & (b & _WORD),
        (2**60, -1),
        (2**61, -1),
    ),
    "far comparison": (lambda a, b: a * b < 2**64, (2**31, 2**31), (2**32, 2**32)),
    "factorial": (lambda a, b: math.factorial(a), (20, 0), (21, 0)),
    "perm": (lambda a, b: math.perm(a, b), (1000, 6), (1000, 7)),
    "comb": (lambda a, b: math.comb(a, b), (66, 33), (70, 35)),
    "lcm": (lambda a, b: math.lcm(a, b), (2**62, 2**61), (2**62, 3)),
    "gcd": (lambda a, b: math.gcd(a, b), (_SMALLEST, 6), (_SMALLEST, 0)),
    "round": (lambda a, b: round(a, -1), (_LARGEST - 3, 0), (_LARGEST, 0)),
    "sum": (lambda a, b: sum((a, b, b)), (1, 2**62 - 1), (2, 2**62 - 1)),
    "uint64": (lambda a, b: int(np.uint64(a) + np.uint64(b)), (_LARGEST, 0), (_LARGEST, 1)),
    "range": (lambda a, b: len(range(a, b)), (-1, _LARGEST - 1), (-1, _LARGEST)),
}


class Integers(Group):
    def _on_ints(self, operation, first, second):
        """Run with these operands in one work-item, among others that have harmless ones."""
        columns = np.ones((2, ITEMS), np.int64)
        columns[:, 21] = first, second
        out = self.zeros(ITEMS)
        self.launch(_apply, out, operation, *map(self.upload, columns))
        return int(_on_host(out)[21])

    def _reduced(self, operation, data, expected):
        out = self.zeros(ITEMS)
        self.launch(_reduce, out, operation, self.upload(data))
        assert_values(out, np.full(ITEMS, expected))

    @pytest.mark.parametrize("name", _AT_THE_EDGE)
    def test_integers_that_leave_64_bits_raise(self, name):
        operation, inside, outside = _AT_THE_EDGE[name]
        assert self._on_ints(operation, *inside) == operation(*inside)
        with pytest.raises(OverflowError):
            self._on_ints(operation, *outside)

    @pytest.mark.parametrize(
        "operation",
        [
            lambda a, b: a // b,
            lambda a, b: a % b,
            lambda a, b: divmod(a, b)[1],
            lambda a, b: a / b > 0,
            lambda a, b: b**-1 > 0,
            lambda a, b: max(np.int16(a), 0) // np.int16(b),
        ],
        ids=["floor", "modulo", "divmod", "true", "power", "mixed"],
    )
    def test_integers_are_not_divided_by_zero(self, operation):
        assert self._on_ints(operation, 7, 2) == operation(7, 2)
        with pytest.raises(ZeroDivisionError):
            self._on_ints(operation, 7, 0)

    @pytest.mark.parametrize("operation", [lambda a, b: a << b, lambda a, b: a >> b], ids="lr")
    def test_integers_are_not_shifted_by_a_negative_count(self, operation):
        with pytest.raises(ValueError, match="negative shift count"):
            self._on_ints(operation, 7, -1)

    def test_integers_are_not_checked_in_a_branch_that_is_not_taken(self):
        def guarded(i, data):
            n = int(data[i])
            small = -9 < n < 9
            return n * n if small else 0, 1 << n if 0 <= n < 9 else 0, n + 1 if n < 0 else n - 1

        self.check(guarded, np.array([_SMALLEST, _LARGEST, 3, -3, 2**40] * 7))

    def test_integers_may_overflow_under_a_mask(self):
        def hashes(i, data, mask, bits):
            s = int(data[i])
            state = s
            for _ in range(i % 5):
                state = state * 31 + s
            return (
                (s * _MULTIPLIER + 1) & 0xFFFFFFFF,
                (s * _MULTIPLIER + 1) % 2**48,
                (s * s >> 32) & 0xFFFFFFFF,
                (s**5 - (s << 40)) & 1023,
                mask & (s * _MULTIPLIER),
                (s * _MULTIPLIER) & ((1 << bits) - 1),
                (s * _MULTIPLIER) & ((1 << i) - 1),
                (s * 2**70 + 2**65 + s) & 255,
                (s * _MULTIPLIER if i % 2 else -s) & 255,
                (s if i % 2 else 3**50) & 255,
                state & _LARGEST,
            )

        self.check(hashes, sample(np.int64) * 2**58 + 12345, 2**40 - 1, 50)

    def test_integers_that_a_short_loop_makes_constant_may_overflow_under_a_mask(self):
        def advance(mask):
            state = 12345
            for _ in range(3):
                state = state * _MULTIPLIER + 1
            return state & mask

        assert function(advance)(_LARGEST, backend=self.device) == advance(_LARGEST)
        self.check(lambda i, data, mask: (advance(mask),), np.arange(ITEMS), _LARGEST)
        with pytest.raises(OverflowError):
            function(advance)(-1, backend=self.device)
        with pytest.raises(OverflowError):
            self._on_ints(lambda a, b: advance(-1), 0, 0)

    @pytest.mark.parametrize(
        "signed", [lambda a, b: a & _WORD if b else a, lambda a, b: (b & _WORD) ^ a]
    )
    def test_integers_that_have_met_an_unsigned_one_have_the_right_abs_or_raise(self, signed):
        def size(a, b):
            return abs(signed(a, b)) & 255

        assert self._on_ints(size, 3, 0) == 3
        with contextlib.suppress(OverflowError):
            assert self._on_ints(size, -3, 0) == 3

    def test_integers_may_overflow_under_a_modulus_only_if_it_is_a_power_of_two(self):
        def step(i, data, modulus):
            return ((int(data[i]) * _MULTIPLIER + 11) % modulus,)

        data = np.arange(ITEMS)
        self.check(step, data, 2**48)
        for modulus in (2**48 - 1, -(2**48), _SMALLEST):
            with pytest.raises(OverflowError):
                self.check(step, data, modulus)

    def test_integers_under_a_mask_of_64_bits_are_unsigned(self):
        def generate(i, data):
            state = 0xCBF29CE484222325
            for _ in range(i % 3):
                state = (state * _MULTIPLIER + int(data[i])) & _WORD
            z = ((state ^ (state >> 30)) * 0xBF58476D1CE4E5B9) % 2**64
            signed = z - 2**64 if z >= 2**63 else z
            tests = z < i, z > 1e19, signed < 0
            bits = z & (z - 1), (z - 1) & z, z & state, (z ^ (i * _MULTIPLIER)) & len(data)
            return z, z ^ (z >> 31), z >> 11, z % 1000, z // 3, signed % 1000, *tests, *bits

        self.check(generate, sample(np.int64), dtype=np.uint64)

    @pytest.mark.parametrize(
        "operation",
        [_loop, _unrolled, _straight, lambda x: sum(x), lambda x: sum((x[0], x[1], x[2]))],
        ids=["loop", "unrolled", "straight", "sum", "sum of a tuple"],
    )
    def test_integers_that_accumulate_from_a_python_int_do_not_wrap(self, operation):
        self._reduced(operation, np.array([100, 100, 55], np.uint8), 255)
        with pytest.raises(OverflowError, match=r"np.int64\(0\).*np.uint8\(0\) to wrap"):
            self._reduced(operation, np.array([100, 100, 56], np.uint8), 0)

    @pytest.mark.parametrize(
        "operation",
        [
            lambda x: max(x[0], 100) * 3,
            lambda x: (x[0] if len(x) > 5 else 0) - 1,
            lambda x: (x[0] - x[0] or 200) + 56,
            lambda x: -(x[0], 5)[x[0]],
            lambda x: ~max(x[0], 100),
            lambda x: max(x[0], 100) << 2,
            lambda x: max(x[0], 100) ** 2,
            lambda x: max(x[0], 100) * 4 > 300,
            lambda x: max(x[0], 100).conjugate().real * 3,
        ],
        ids=["max", "conditional", "or", "tuple", "invert", "shift", "power", "compare", "real"],
    )
    def test_integers_that_have_met_a_python_int_give_its_value_or_raise(self, operation):
        data = np.ones(3, np.uint8)
        try:
            self._reduced(operation, data, operation(data))
        except OverflowError as error:
            assert "does not fit in uint8" in str(error)

    def test_integers_that_have_met_a_python_int_do_not_compare_as_numpys_alone(self):
        def count(x):
            return (max(x[0], 100) > 1) + (max(x[1], 100) > x.size)

        self._reduced(count, np.zeros(100, np.uint8), 1)
        try:
            self._reduced(count, np.zeros(3, np.uint8), 2)
        except OverflowError as error:
            assert "True + True" in str(error)

    def test_integers_wrap_on_purpose(self):
        def totals(i, data):
            wide, narrow, masked, word = np.int64(0), np.uint8(0), 0, 0
            for k in range(i):
                wide += data[k]
                narrow += data[k] if k % 3 else 100
                masked = (masked + data[k]) & 127
                word += np.int64(data[k]) << 58
            return wide, narrow, masked, word, data[i] * 3, data[i] // np.uint8(0), data[i] % 0

        self.check(totals, np.full(ITEMS, 200, np.uint8))

    def test_integers_update_an_element_as_numpy_does(self):
        @kernel
        def update(out, data):
            out[global_index()] += max(data[global_index()], 100)

        out = self.upload(np.full(ITEMS, 200, np.uint8))
        self.launch(update, out, self.zeros(ITEMS, np.uint8))
        assert_values(out, np.full(ITEMS, 44, np.uint8))

    @pytest.mark.parametrize("dtype", ["int64", "uint8"])
    def test_integers_summed_over_a_subgroup_do_not_wrap(self, dtype):
        @kernel
        def total(out, data):
            out[global_index()] = subgroup_sum(max(data[global_index()], 0))

        def run(value):
            out = self.zeros(2, dtype)
            self.launch(total, out, self.upload([value] * 2, dtype), ndrange=2, workgroup=2)
            return int(_on_host(out)[0])

        self.require("subgroups")
        half = np.iinfo(dtype).max // 2
        lanes = run(1)
        assert run(half) == lanes * half
        if lanes > 1:
            with pytest.raises(OverflowError):
                run(half + 1)

    def test_integers_are_returned_whole_or_not_at_all(self):
        @function
        def product(a, b, data):
            return (a * b) & _WORD, (a * b, _loop(data))

        data = self.upload(np.ones(3, np.uint8))
        masked, (whole, total) = product(-3, 5, data, backend=self.device)
        assert (masked, whole, total) == (2**64 - 15, -15, 3)
        assert list(map(type, (masked, whole, total))) == [int, int, np.uint8]
        with pytest.raises(OverflowError, match="does not fit in 64 bits"):
            product(2**40, 2**40, data, backend=self.device)
        assert function(lambda n: n & _WORD)(-1, backend=self.device) == _WORD
