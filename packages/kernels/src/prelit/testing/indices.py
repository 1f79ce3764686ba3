"""Every index query, with given and automatic work-groups."""

import numpy as np
import pytest

from prelit import (
    global_index,
    global_linear_index,
    group_index,
    group_linear_index,
    kernel,
    local_index,
    local_linear_index,
    ndrange,
    unroll,
    workgroup_size,
)
from prelit.testing.group import ITEMS, Group, assert_values


def _as_tuple(index):
    return index if isinstance(index, tuple) else (index,)


@kernel
def _record_indices(axes, linear):
    item = global_linear_index()
    queries = (global_index(), local_index(), group_index(), ndrange(), workgroup_size())
    for query in unroll(range(5)):
        for axis, value in enumerate(_as_tuple(queries[query])):
            axes[query, axis, item] = value
    linear[0, item] = item
    linear[1, item] = local_linear_index()
    linear[2, item] = group_linear_index()


class Indices(Group):
    @pytest.mark.parametrize(
        ("shape", "workgroup"),
        [
            ((48,), (16,)),
            ((37,), (8,)),
            ((37,), (5,)),
            ((37,), (1,)),
            ((37,), (64,)),
            ((37,), None),
            ((301,), None),
            ((7, 19), (2, 8)),
            ((7, 19), (3, 1)),
            ((7, 19), None),
            ((37, 1), None),
            ((3, 5, 7), (2, 4, 3)),
            ((3, 5, 7), None),
            ((2, 1, 3, 1, 2, 1, 1, 3), (1, 1, 2, 1, 1, 1, 1, 2)),
        ],
        ids=str,
    )
    def test_indices_of_every_item(self, shape, workgroup):
        count = int(np.prod(shape))
        axes, linear = self.zeros((5, len(shape), count)), self.zeros((3, count))
        self.launch(_record_indices, axes, linear, ndrange=shape, workgroup=workgroup)

        # An automatic size is the back-end's choice, but all else must agree with it.
        size = np.array(workgroup or axes.to_numpy()[4, :, 0])[:, None]
        whole = np.array(shape)[:, None]
        places = np.indices(shape).reshape(len(shape), count)
        group, local = np.divmod(places, size)
        assert_values(axes, np.broadcast_arrays(places, local, group, whole, size))
        local_linear = np.ravel_multi_index(tuple(local), size[:, 0])
        group_linear = np.ravel_multi_index(tuple(group), -(-whole // size)[:, 0])
        assert_values(linear, [np.arange(count), local_linear, group_linear])

    def test_indices_of_a_1d_range_are_weak_ints(self):
        @kernel
        def mix(out, data):
            i = global_index()
            out[0, i] = data[i] + i
            out[1, i] = data[i] + local_index() + group_index() + ndrange() + workgroup_size()
            out[2, i] = i - 40

        out = self.zeros((3, ITEMS))
        self.launch(mix, out, self.upload(np.full(ITEMS, 250, np.uint8)), workgroup=8)
        i = np.arange(ITEMS)
        assert_values(out, [(250 + i) % 256, (250 + i % 8 + i // 8 + ITEMS + 8) % 256, i - 40])

    def test_indices_of_a_2d_range_index_an_array(self):
        @kernel
        def number(out):
            row, column = global_index()
            out[global_index()] = 100 * row + column

        out = self.zeros((5, 19))
        self.launch(number, out, ndrange=(5, 19))
        assert_values(out, 100 * np.arange(5)[:, None] + np.arange(19))

    def test_indices_with_a_workgroup_of_one_in_any_rank(self):
        axes, linear = self.zeros((5, 2, 21)), self.zeros((3, 21))
        self.launch(_record_indices, axes, linear, ndrange=(3, 7), workgroup=1)
        assert_values(axes.to_numpy()[4], np.ones((2, 21)))
        assert_values(linear, [np.arange(21), np.zeros(21), np.arange(21)])
