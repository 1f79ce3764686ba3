"""Local and private memory."""

import numpy as np
import pytest

from prelit import (
    Val,
    atomic_add,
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

    @pytest.mark.parametrize("size", [3, 700])
    def test_local_array_starts_as_zeros_in_each_group(self, size):
        @kernel
        def count(out, size):
            tile = local_array(size, np.int32)
            if global_index() % 4 == 0:
                return
            atomic_add(tile, size - 1, 1)
            barrier()
            out[global_index()] = sum(tile)

        out = self.zeros(ITEMS, np.int32)
        self.launch(count, out, size, workgroup=WORKGROUP)
        stays = np.arange(ITEMS) % 4 > 0
        assert_values(out, np.concatenate([group * group.sum() for group in groups_of(stays)]))

    def test_local_array_has_zeros_where_a_ragged_group_wrote_nothing(self):
        @kernel
        def group_sums(out, data):
            tile = local_array(WORKGROUP, np.float32)
            tile[local_index()] = data[global_index()]
            barrier()
            out[global_index()] = sum(tile)

        for items in (ITEMS, 4 * WORKGROUP):
            data, out = sample(np.float32, items), self.zeros(items, np.float32)
            self.launch(group_sums, out, self.upload(data), ndrange=items, workgroup=WORKGROUP)
            assert_values(out, np.concatenate([np.full(len(x), x.sum()) for x in groups_of(data)]))

    def test_local_array_in_a_loop_starts_as_zeros_in_each_turn(self):
        @kernel
        def count(out, turns):
            if local_index() == 0:
                return
            for turn in range(turns):
                tile = local_array(2, np.int16)
                tile[turn % 2] += 1
                barrier()
                out[turn, global_index()] = tile[0] - tile[1]
                barrier()

        out = self.zeros((3, ITEMS), np.int32)
        self.launch(count, out, 3, workgroup=WORKGROUP)
        stays = np.arange(ITEMS) % WORKGROUP > 0
        counts = np.concatenate([group * group.sum() for group in groups_of(stays)])
        assert_values(out, [counts, -counts, counts])

    @pytest.mark.parametrize("width", [Val(5), 5, 1500])
    def test_private_array_starts_as_zeros_each_time(self, width):
        pair = np.dtype([("count", "i4"), ("marks", "u1", 3)])

        @kernel
        def count(out, width):
            i = global_index()
            for turn in range(3):
                row, pairs = private_array(width, np.int32), private_array(2, pair)
                row[(i + turn) % width] += i
                pairs[i % 2].count += 1
                pairs[1].marks[turn] += 1
                out[turn, i] = sum(row) + pairs[0].count + pairs[1].count + sum(pairs[1].marks)

        out = self.zeros((3, ITEMS), np.int32)
        self.launch(count, out, width)
        assert_values(out, np.tile(np.arange(ITEMS) + 2, (3, 1)))
