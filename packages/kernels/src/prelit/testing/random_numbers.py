"""The counter-based generator of `prelit.random`."""

import numpy as np
import pytest

from prelit import global_index, kernel, random
from prelit.testing.group import ITEMS, Group, assert_values

#: The known answers that Random123 publishes for Philox 4x32-10: counter, key and block.
_KNOWN_ANSWERS = """
    00000000 00000000 00000000 00000000  00000000 00000000  6627e8d5 e169c58d bc57ac4c 9b00dbd8
    ffffffff ffffffff ffffffff ffffffff  ffffffff ffffffff  408f276d 41c83b0e a20bc7c6 6d5451fd
    243f6a88 85a308d3 13198a2e 03707344  a4093822 299f31d0  d16cfe09 94fdcceb 5001e420 24126ea1
"""
_COUNTERS = np.arange(-5, ITEMS - 5) * 0x123456789


@kernel
def _normals(out, seed):
    i = global_index()
    out[i] = random.normal(seed, i, out.dtype)


class RandomNumbers(Group):
    def test_random_bits_are_the_known_answers(self):
        words = np.array([int(x, 16) for x in _KNOWN_ANSWERS.split()], np.uint32).reshape(3, 10)

        def block(i, given):
            return random.bits(given[i, 2], (given[i, 0], given[i, 1]))

        self.check(block, words[:, :6].copy().view(np.uint64), expected=list(words[:, 6:].T))

    @pytest.mark.parametrize("dtype", [np.float32, np.float64])
    def test_random_fractions_have_pythons_bits(self, dtype):
        def fractions(i, n):
            return random.uniform(-3, n[i], dtype), random.uniform(n[i], (i, 2), dtype)

        self.check(fractions, _COUNTERS, dtype=dtype)

    def test_random_integers_have_pythons_bits(self):
        def integers(i, n):
            return random.integers(1, i, -3, i), random.integers(1, n[i], -(2**63), 2**63 - 1)

        self.check(integers, _COUNTERS)

    @pytest.mark.parametrize("dtype", [np.float32, np.float64])
    def test_random_normals_are_close_to_pythons(self, dtype):
        out = self.zeros(ITEMS, dtype)
        self.launch(_normals, out, 5)
        expected = np.array([random.normal(5, i, dtype) for i in range(ITEMS)])
        assert_values(np.abs(out.to_numpy() - expected) < 64 * np.finfo(dtype).eps, [True] * ITEMS)
