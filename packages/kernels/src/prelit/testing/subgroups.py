"""Sub-groups, of whatever size: each kernel reports the size that it ran with."""

import numpy as np
import pytest

from prelit import (
    global_index,
    global_linear_index,
    kernel,
    subgroup_all,
    subgroup_any,
    subgroup_ballot,
    subgroup_lane,
    subgroup_max,
    subgroup_min,
    subgroup_shuffle,
    subgroup_size,
    subgroup_sum,
)
from prelit.testing.group import Group, assert_values, groups_of, sample

# A work-group holds a whole sub-group of 64 and part of another, and the last one is ragged.
ITEMS, WORKGROUP = 171, 70


@kernel
def _reduce(out, sizes, data, leaving):
    i = global_index()
    sizes[i] = subgroup_size()
    if leaving[i]:
        return
    out[0, i] = subgroup_sum(data[i])
    out[1, i] = subgroup_min(data[i])
    out[2, i] = subgroup_max(data[i])


class Subgroups(Group):
    def _run_subgroups(self, launched, out, *arguments):
        """Launch, and return the size of a sub-group and the items of each."""
        self.require("subgroups")
        sizes = self.zeros(ITEMS)
        moved = map(self.upload, arguments)
        self.launch(launched, out, sizes, *moved, ndrange=ITEMS, workgroup=WORKGROUP)
        size = int(sizes.to_numpy()[0])
        assert size in (1, 2, 4, 8, 16, 32, 64), size
        assert_values(sizes, np.full(ITEMS, size))
        groups = groups_of(np.arange(ITEMS), WORKGROUP)
        return size, [items for group in groups for items in groups_of(group, size)]

    def test_subgroup_lanes(self):
        @kernel
        def lanes(out, sizes):
            out[global_index()], sizes[global_index()] = subgroup_lane(), subgroup_size()

        out = self.zeros(ITEMS)
        size, _ = self._run_subgroups(lanes, out)
        assert_values(out, np.arange(ITEMS) % WORKGROUP % size)

    def test_subgroups_run_along_the_last_axis(self):
        @kernel
        def describe(out):
            row, column = global_index()
            out[0, row, column] = subgroup_size()
            out[1, row, column] = subgroup_lane()
            out[2, row, column] = subgroup_min(global_linear_index())

        self.require("subgroups")
        out = self.zeros((3, 5, 27))
        self.launch(describe, out, ndrange=(5, 27), workgroup=(2, 20))
        size, lane, first = out.to_numpy()
        assert_values(lane, np.arange(27) % 20 % size)
        assert_values(first, np.arange(5 * 27).reshape(5, 27) - lane)

    @pytest.mark.parametrize("dtype", ["int8", "int32", "uint64", "float32", "float64"])
    def test_subgroup_shuffle(self, dtype):
        @kernel
        def shuffle(out, sizes, data, lanes):
            i = global_index()
            sizes[i] = subgroup_size()
            out[0, i] = subgroup_shuffle(data[i], 0)
            out[1, i] = subgroup_shuffle(data[i], subgroup_lane() + 1)
            out[2, i] = subgroup_shuffle(data[i], lanes[i])

        data, lanes = sample(dtype, ITEMS), 7 * sample(shape=ITEMS, seed=1)
        out = self.zeros((3, ITEMS), dtype)
        size, subgroups = self._run_subgroups(shuffle, out, data, lanes)
        for items in subgroups:
            sources = np.array([0 * items, items - items[0] + 1, lanes[items]]) % size
            specified = sources < len(items)
            actual = out.to_numpy()[:, items]
            assert_values(actual[specified], data[items[0] + sources[specified]])

    def test_subgroup_votes_count_live_items(self):
        @kernel
        def vote(out, sizes, data):
            i = global_index()
            sizes[i] = subgroup_size()
            if data[i] == 0:
                return
            out[0, i] = subgroup_any(data[i] > 18)
            out[1, i] = subgroup_all(data[i] > -19)
            out[2, i] = subgroup_ballot(data[i] >= 0)
            out[3, i] = subgroup_all(data[i] != 0)
            out[4, i] = subgroup_ballot(True)

        data, out = sample(shape=ITEMS), self.zeros((5, ITEMS), np.uint64)
        data[::7] = 0
        expected = np.zeros((5, ITEMS), np.uint64)
        for items in self._run_subgroups(vote, out, data)[1]:
            live = items[data[items] != 0]
            bits = np.uint64(1) << (live - items[0]).astype(np.uint64)
            expected[0, live] = np.any(data[live] > 18)
            expected[1, live] = np.all(data[live] > -19)
            expected[2, live] = bits[data[live] >= 0].sum()
            expected[3, live] = 1
            expected[4, live] = bits.sum()
        assert_values(out, expected)

    @pytest.mark.parametrize("dtype", ["int8", "int32", "uint32", "int64", "float32", "float64"])
    def test_subgroup_reductions_count_live_items(self, dtype):
        data, leaving = sample(shape=ITEMS).astype(dtype), np.arange(ITEMS) % 5 == 0
        out, expected = self.zeros((3, ITEMS), dtype), np.zeros((3, ITEMS), dtype)
        for items in self._run_subgroups(_reduce, out, data, leaving)[1]:
            if len(live := items[~leaving[items]]):
                values = data[live]
                expected[:, live] = [[values.sum(dtype=dtype)], [values.min()], [values.max()]]
        assert_values(out, expected)

    def test_subgroup_min_and_max_skip_nan(self):
        data, out = sample(np.float32, ITEMS), self.zeros((3, ITEMS), np.float32)
        data[::3] = np.nan
        expected = np.zeros((3, ITEMS), np.float32)
        for items in self._run_subgroups(_reduce, out, data, np.zeros(ITEMS, bool))[1]:
            expected[:, items] = [
                [ufunc.reduce(data[items])] for ufunc in (np.add, np.fmin, np.fmax)
            ]
        assert_values(out, expected)

    def test_subgroup_scan_by_shuffles_in_a_loop(self):
        @kernel
        def scan(out, sizes, data):
            i = global_index()
            total, distance = data[i], 1
            while distance < subgroup_size():
                earlier = subgroup_shuffle(total, max(subgroup_lane() - distance, 0))
                if subgroup_lane() >= distance:
                    total += earlier
                distance *= 2
            out[i], sizes[i] = total, subgroup_size()

        data, out = sample(shape=ITEMS), self.zeros(ITEMS)
        _, subgroups = self._run_subgroups(scan, out, data)
        assert_values(out, np.concatenate([data[items].cumsum() for items in subgroups]))
