"""Atomics on global and local memory."""

import numpy as np
import pytest

from prelit import (
    atomic_add,
    atomic_and,
    atomic_cas,
    atomic_exchange,
    atomic_max,
    atomic_min,
    atomic_or,
    atomic_sub,
    atomic_xor,
    barrier,
    global_index,
    group_index,
    kernel,
    local_array,
    local_index,
)
from prelit.testing.group import (
    GROUPS,
    INTEGERS,
    ITEMS,
    WORKGROUP,
    Group,
    assert_values,
    groups_of,
    sample,
)

_ARITHMETIC = {
    atomic_add: np.add,
    atomic_sub: np.subtract,
    atomic_min: np.minimum,
    atomic_max: np.maximum,
}
_BITWISE = {atomic_and: np.bitwise_and, atomic_or: np.bitwise_or, atomic_xor: np.bitwise_xor}
_BINS = 5


def _operations(dtype):
    return _ARITHMETIC | _BITWISE if np.dtype(dtype).kind in "iu" else _ARITHMETIC


def _combined(operations, start, data):
    bins = np.tile(start, (len(operations), 1))
    for row, ufunc in zip(bins, operations.values(), strict=True):
        ufunc.at(row, np.arange(len(data)) % _BINS, data)
    return bins


class Atomics(Group):
    def require_atomics(self, dtype):
        if np.dtype(dtype).itemsize == 8:
            self.require("atomics64")

    @pytest.mark.parametrize("dtype", [*INTEGERS, "float32", "float64"])
    def test_atomics_combine_and_return_the_old_element(self, dtype):
        @kernel
        def combine(bins, own, old, data, operations):
            i = global_index()
            for k, operation in enumerate(operations):
                operation(bins, (k, i % _BINS), data[i])
                old[k, i] = operation(own[k], i, data[i])

        self.require_atomics(dtype)
        # Negative numbers wrap to the top of an unsigned dtype, where a signed minimum goes wrong.
        data, start = sample().astype(dtype), sample(seed=1).astype(dtype)
        operations = _operations(dtype)
        starts = np.tile(start, (len(operations), 1))
        bins, own = self.upload(starts[:, :_BINS]), self.upload(starts)
        old = self.zeros(starts.shape, dtype)
        self.launch(combine, bins, own, old, self.upload(data), tuple(operations))
        assert_values(bins, _combined(operations, start[:_BINS], data))
        assert_values(own, [ufunc(start, data) for ufunc in operations.values()])
        assert_values(old, starts)

    @pytest.mark.parametrize("dtype", ["int32", "uint32", "float32"])
    def test_atomics_on_local_memory(self, dtype):
        @kernel
        def combine(out, data, operations):
            bins = local_array((len(operations), _BINS), data.dtype)
            place = local_index()
            if place < _BINS:
                bins[:, place] = 7
            barrier()
            for k, operation in enumerate(operations):
                operation(bins, (k, place % _BINS), data[global_index()])
            barrier()
            if place < _BINS:
                for row in range(len(bins)):
                    out[group_index(), row, place] = bins[row, place]

        data, operations = sample(shape=70).astype(dtype), _operations(dtype)
        out = self.zeros((3, len(operations), _BINS), dtype)
        self.launch(combine, out, self.upload(data), tuple(operations), ndrange=70, workgroup=32)
        start = np.full(_BINS, 7, dtype)
        assert_values(out, [_combined(operations, start, group) for group in groups_of(data, 32)])

    def test_atomic_add_gives_each_item_its_own_ticket(self):
        @kernel
        def compact(out, count, data):
            value = data[global_index()]
            if value > 0:
                out[atomic_add(count, -1, 1)] = value

        data = sample(shape=301)
        kept = np.sort(data[data > 0])
        out, count = self.zeros(len(kept)), self.zeros(2, np.int32)
        self.launch(compact, out, count, self.upload(data), ndrange=301)
        assert_values(count, [0, len(kept)])
        assert_values(np.sort(out.to_numpy()), kept)

    def test_atomic_add_in_a_divergent_loop(self):
        @kernel
        def count(totals):
            for step in range(local_index()):
                atomic_add(totals, group_index(), step)

        totals = self.zeros(GROUPS, np.int32)
        self.launch(count, totals, workgroup=WORKGROUP)
        each = np.array([sum(range(i % WORKGROUP)) for i in range(ITEMS)])
        assert_values(totals, [group.sum() for group in groups_of(each)])

    @pytest.mark.parametrize("dtype", ["int8", "int32", "uint64", "float32", "float64"])
    def test_atomic_exchange_and_cas_have_one_winner(self, dtype):
        @kernel
        def contend(cells, old):
            i = global_index()
            old[0, i] = atomic_exchange(cells, 0, i + 1)
            old[1, i] = atomic_cas(cells, 1, 0, i + 1)

        self.require_atomics(dtype)
        cells, old = self.zeros(2, dtype), self.zeros((2, ITEMS), dtype)
        self.launch(contend, cells, old)
        (last, winner), (exchanged, compared) = cells.to_numpy(), old.to_numpy()
        assert_values(np.sort([*exchanged, last]), np.arange(ITEMS + 1))
        assert_values(compared, np.where(np.arange(ITEMS) + 1 == winner, 0, winner))
        assert winner > 0

    def test_atomic_cas_in_a_retry_loop(self):
        @kernel
        def multiply(product):
            factor = np.uint32(2 * global_index() + 1)
            guess = np.uint32(0)
            while (seen := atomic_cas(product, 0, guess, guess * factor)) != guess:
                guess = seen

        product = self.upload([1], np.uint32)
        self.launch(multiply, product)
        assert_values(product, [np.prod(2 * np.arange(ITEMS) + 1, dtype=np.uint32)])

    def test_atomic_cas_compares_bits(self):
        @kernel
        def replace(cells, expected):
            i = global_index()
            atomic_cas(cells, i, expected[i], 5)

        cells = self.upload([np.nan, 0.0, -0.0, 1.0] * 5, np.float32)
        expected = self.upload([np.nan, -0.0, -0.0, 2.0] * 5, np.float32)
        self.launch(replace, cells, expected, ndrange=20)
        assert_values(cells, [5.0, 0.0, 5.0, 1.0] * 5)

    def test_atomic_min_and_max_skip_nan(self):
        @kernel
        def extremes(least, greatest, data):
            i = global_index()
            atomic_min(least, i % 2, data[i])
            atomic_max(greatest, i % 2, data[i])

        data = sample(np.float32)
        data[::3] = np.nan
        least, greatest = (self.upload([0.5, np.nan], np.float32) for _ in range(2))
        self.launch(extremes, least, greatest, self.upload(data))
        assert_values(least, [np.nanmin(data[::2]), np.nanmin(data[1::2])])
        assert_values(greatest, [np.nanmax(data[::2]), np.nanmax(data[1::2])])

    def test_atomics_convert_the_value_as_a_store_does(self):
        @kernel
        def add(totals):
            atomic_add(totals, 0, 2.75)
            atomic_add(totals, 1, np.int64(2**32) + global_index())

        totals = self.zeros(2, np.uint32)
        self.launch(add, totals)
        assert_values(totals, [2 * ITEMS, sum(range(ITEMS))])
