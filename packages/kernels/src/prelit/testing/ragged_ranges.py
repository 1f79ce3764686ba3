"""Ranges that are empty, or no multiple of the work-group."""

import numpy as np
import pytest

from prelit import atomic_add, global_index, kernel
from prelit.testing.group import ITEMS, Group, assert_values


@kernel(boundscheck=False)
def _visit(visits, total):
    visits[global_index()] += 1
    atomic_add(total, 0, 1)


class RaggedRanges(Group):
    @pytest.mark.parametrize("workgroup", [None, 1, 7, 32])
    @pytest.mark.parametrize("count", [0, 2, 15, 17, 33, 65, 130])
    def test_ragged_range_runs_each_item_once(self, count, workgroup):
        visits, total = self.zeros(200, np.int32), self.zeros(1, np.int32)
        self.launch(_visit, visits, total, ndrange=count, workgroup=workgroup)
        assert_values(visits, np.arange(200) < count)
        assert_values(total, [count])

    @pytest.mark.parametrize("workgroup", [None, (4, 8), (3, 17)], ids=str)
    @pytest.mark.parametrize("shape", [(5, 19), (19, 3), (1, 1), (0, 19), (5, 0)], ids=str)
    def test_ragged_range_in_two_dimensions(self, shape, workgroup):
        visits, total = self.zeros((24, 40), np.int32), self.zeros(1, np.int32)
        self.launch(_visit, visits, total, ndrange=shape, workgroup=workgroup)
        expected = np.zeros((24, 40))
        expected[: shape[0], : shape[1]] = 1
        assert_values(visits, expected)
        assert_values(total, [expected.sum()])

    def test_ragged_items_past_the_end_cannot_fail(self):
        @kernel
        def count_down(out):
            i = global_index()
            assert i < len(out)
            remaining = len(out) - i
            # Past the end this loop would run for ever.
            while remaining != 0:
                remaining -= 1
                out[i] += 2

        out = self.zeros(ITEMS)
        self.launch(count_down, out, workgroup=16)
        assert_values(out, 2 * (ITEMS - np.arange(ITEMS)))

    def test_ragged_empty_range_runs_no_uniform_code(self):
        @kernel
        def touch(total, data):
            atomic_add(total, 0, data[0] + 1)

        total = self.zeros(1, np.int32)
        self.launch(touch, total, self.zeros(0, np.int32), ndrange=0)
        assert_values(total, [0])
