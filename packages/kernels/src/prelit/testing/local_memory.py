"""Local and private memory."""

import numpy as np
import pytest

from prelit import (
    Val,
    barrier,
    global_index,
    kernel,
    local_array,
    local_index,
    ndrange,
    private_array,
    workgroup_size,
)
from prelit.testing.group import ITEMS, WORKGROUP, Group, assert_values, groups_of, sample


@kernel
def _reverse_groups(out, data, size):
    tile = local_array(size, data.dtype)
    i, place = global_index(), local_index()
    tile[place] = data[i]
    barrier()
    present = min(workgroup_size(), ndrange() - (i - place))
    out[i] = tile[present - 1 - place]


@kernel
def _sort_rows(out, data, width):
    i = global_index()
    row = private_array(width, data.dtype)
    for count in range(width):
        place = count
        while place > 0 and row[place - 1] > data[i, count]:
            row[place] = row[place - 1]
            place -= 1
        row[place] = data[i, count]
    for k in range(len(row)):
        out[i, k] = row[k]


def _reversed_groups(data, size):
    return np.concatenate([group[::-1] for group in groups_of(data, size)])


class LocalMemory(Group):
    @pytest.mark.parametrize(
        "dtype", ["bool", "int8", "int64", "float16", "float32", "float64", "complex64"]
    )
    def test_local_array_is_shared_by_the_group(self, dtype):
        data = sample(dtype) if dtype != "bool" else sample() > 0
        out = self.zeros(ITEMS, dtype)
        self.launch(_reverse_groups, out, self.upload(data), Val(WORKGROUP), workgroup=WORKGROUP)
        assert_values(out, _reversed_groups(data, WORKGROUP))

    @pytest.mark.parametrize("size", [3, 20, 64])
    def test_local_array_sized_by_an_argument(self, size):
        data, out = sample(shape=70), self.zeros(70, np.int32)
        self.launch(_reverse_groups, out, self.upload(data), size, ndrange=70, workgroup=size)
        assert_values(out, _reversed_groups(data, size))

    def test_local_array_sized_by_an_automatic_workgroup(self):
        @kernel
        def spread_first(out, sizes):
            tile = local_array(workgroup_size() + 1, np.int32)
            i = global_index()
            tile[local_index() + 1] = i
            barrier()
            out[i] = tile[1]
            sizes[i] = len(tile) - 1

        out, sizes = self.zeros(301), self.zeros(301)
        self.launch(spread_first, out, sizes, ndrange=301)
        i = np.arange(301)
        assert_values(out, i - i % sizes.to_numpy()[0])

    def test_local_arrays_do_not_overlap(self):
        @kernel
        def three_tiles(out, size):
            small = local_array(size + 1, np.int8)
            wide = local_array(size, np.int64)
            again = local_array(size, np.int64)
            i, place = global_index(), local_index()
            small[place], wide[place], again[place] = i, i << 40, -i
            barrier()
            out[0, i], out[1, i], out[2, i] = small[place ^ 1], wide[place ^ 1], again[place ^ 1]

        out = self.zeros((3, 38))
        self.launch(three_tiles, out, WORKGROUP, ndrange=38, workgroup=WORKGROUP)
        partner = np.arange(38) ^ 1
        assert_values(out, [partner, partner << 40, -partner])

    def test_local_array_of_two_dimensions(self):
        @kernel
        def flip_tiles(out, data):
            tile = local_array(workgroup_size(), np.int32)
            row, column = local_index()
            tile[row][column] = data[global_index()]
            barrier()
            out[global_index()] = tile[-1 - row, tile.shape[1] - 1 - column]

        data, out = sample(shape=(6, 20)), self.zeros((6, 20))
        self.launch(flip_tiles, out, self.upload(data), ndrange=(6, 20), workgroup=(3, 5))
        assert_values(out, data.reshape(2, 3, 4, 5)[:, ::-1, :, ::-1].reshape(6, 20))

    @pytest.mark.parametrize("dtype", ["int8", "float32"])
    def test_private_array_indexed_at_run_time(self, dtype):
        data, out = sample(dtype, (ITEMS, 6)), self.zeros((ITEMS, 6), dtype)
        self.launch(_sort_rows, out, self.upload(data), Val(6))
        assert_values(out, np.sort(data))

    def test_private_array_sized_by_an_argument(self):
        for width in (1, 7):
            data, out = sample(shape=(ITEMS, width)), self.zeros((ITEMS, width), np.int32)
            self.launch(_sort_rows, out, self.upload(data), width)
            assert_values(out, np.sort(data))

    def test_private_array_survives_a_barrier(self):
        def fill(row, value):
            row[:] = value

        @kernel
        def remember(out):
            i = global_index()
            table = private_array((2, 3), np.int32)
            fill(table[0], i)
            fill(table[1], -i)
            table[i % 2, i % 3] = 100
            barrier()
            out[i] = sum(table[0]) + 1000 * sum(table[-1])

        out = self.zeros(70)
        self.launch(remember, out, ndrange=70, workgroup=32)
        i = np.arange(70)
        assert_values(out, np.where(i % 2, 3 * i + 1000 * (100 - 2 * i), 2 * i + 100 - 3000 * i))
