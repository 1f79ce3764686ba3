"""Barriers wherever control flow is uniform, with variables alive across them."""

import numpy as np
import pytest

from prelit import (
    barrier,
    global_index,
    group_index,
    kernel,
    local_array,
    local_index,
    unroll,
    workgroup_size,
)
from prelit.testing.group import Group, assert_values, groups_of, sample

# The size is more than a vector of lanes and no multiple of one, so that a barrier has work to do.
SIZE, GROUPS = 20, 3
WHOLE = SIZE * GROUPS


def _rotate(tile, value):
    """The value of the next item in the work-group."""
    place = local_index()
    tile[place] = value
    barrier()
    result = tile[(place + 1) % workgroup_size()]
    barrier()
    return result


def _rotated(data, steps):
    steps = np.broadcast_to(steps, GROUPS)
    return np.concatenate(
        [np.roll(group, -steps[k]) for k, group in enumerate(groups_of(data, SIZE))]
    )


@kernel
def _sum_groups(out, data):
    partial = local_array(workgroup_size(), data.dtype)
    place = local_index()
    partial[place] = data[global_index()]
    present = min(workgroup_size(), len(data) - group_index() * workgroup_size())
    stride = 1
    while stride < present:
        barrier()
        if place % (2 * stride) == 0 and place + stride < present:
            partial[place] += partial[place + stride]
        stride *= 2
    if place == 0:
        out[group_index()] = partial[0]


class Barriers(Group):
    def _run_whole_groups(self, launched, *arguments):
        data, out = sample(shape=WHOLE), self.zeros(WHOLE)
        self.launch(launched, out, self.upload(data), *arguments, ndrange=WHOLE, workgroup=SIZE)
        return out, data

    @pytest.mark.parametrize("size", [1, 8, 20, 64])
    def test_barrier_in_a_while_loop_of_ragged_groups(self, size):
        data = sample(shape=150)
        expected = [group.sum() for group in groups_of(data, size)]
        out = self.zeros(len(expected))
        self.launch(_sum_groups, out, self.upload(data), ndrange=150, workgroup=size)
        assert_values(out, expected)

    @pytest.mark.parametrize("steps", [0, 1, 3])
    def test_barrier_in_a_helper_in_a_for_loop(self, steps):
        @kernel
        def rotate(out, data, steps):
            tile = local_array(SIZE, np.int32)
            value = data[global_index()]
            for _ in range(steps):
                value = _rotate(tile, value)
            out[global_index()] = value

        out, data = self._run_whole_groups(rotate, steps)
        assert_values(out, _rotated(data, steps))

    def test_barrier_in_nested_and_unrolled_loops(self):
        @kernel
        def rotate(out, data):
            tile = local_array(SIZE, np.int32)
            value = data[global_index()]
            for outer in range(group_index() + 1):
                for _ in range(outer):
                    for _ in unroll(range(2)):
                        value = _rotate(tile, value)
            out[global_index()] = value

        out, data = self._run_whole_groups(rotate)
        assert_values(out, _rotated(data, [0, 2, 6]))

    def test_barrier_under_uniform_conditions(self):
        @kernel
        def rotate(out, data, flags):
            tile = local_array(SIZE, np.int32)
            value = data[global_index()]
            if flags[group_index()] == 1:
                value = _rotate(tile, value)
            elif group_index() == 2:
                value = _rotate(tile, _rotate(tile, value))
            out[global_index()] = value

        out, data = self._run_whole_groups(rotate, self.upload([0, 1, 0]))
        assert_values(out, _rotated(data, [0, 1, 2]))

    def test_barrier_with_uniform_break_and_continue(self):
        @kernel
        def rotate(out, data):
            tile = local_array(SIZE, np.int32)
            value = data[global_index()]
            for step in range(10):
                if step == 1:
                    continue
                value = _rotate(tile, value)
                if step == 2 * group_index():
                    break
            out[global_index()] = value

        out, data = self._run_whole_groups(rotate)
        assert_values(out, _rotated(data, [1, 2, 4]))

    def test_barrier_in_a_loop_on_a_flag_in_local_memory(self):
        @kernel
        def count_rounds(out, data):
            again = local_array(1, np.bool_)
            rounds = 0
            while True:
                if local_index() == SIZE - 1:
                    again[0] = rounds < data[global_index()] % 5
                barrier()
                if not again[0]:
                    break
                barrier()
                rounds += 1
            out[global_index()] = rounds

        out, data = self._run_whole_groups(count_rounds)
        assert_values(out, np.repeat(data[SIZE - 1 :: SIZE] % 5, SIZE))

    def test_barrier_keeps_variables_of_every_kind(self):
        @kernel
        def remember(out, data):
            tile = local_array(SIZE, np.int32)
            i = global_index()
            odd, half, pair, rest = i % 2 == 1, np.float32(i) / 2, (i, np.int8(3)), data[i:]
            steps = 0
            while steps < i % 4:
                steps += 1
            following = _rotate(tile, data[i])
            out[i] = following + odd + int(half * 4) + pair[0] + pair[1] + rest[0] + steps

        out, data = self._run_whole_groups(remember)
        i = np.arange(WHOLE)
        assert_values(out, _rotated(data, 1) + i % 2 + 2 * i + i + 3 + data + i % 4)

    def test_barrier_orders_global_memory_within_the_group(self):
        @kernel
        def mirror(out, data):
            i = global_index()
            data[i] *= 2
            barrier()
            out[i] = data[group_index() * SIZE + SIZE - 1 - local_index()]

        out, data = self._run_whole_groups(mirror)
        assert_values(out, 2 * data.reshape(GROUPS, SIZE)[:, ::-1].ravel())

    def test_barrier_counts_items_that_have_returned(self):
        @kernel
        def leave_in_turn(out, data):
            tile = local_array(SIZE, np.int32)
            i, place = global_index(), local_index()
            for step in range(4):
                tile[place] = data[i] + step
                if step == place % 5:
                    return
                barrier()
                out[i] += tile[SIZE - 1 - place]
                barrier()

        out, data = self._run_whole_groups(leave_in_turn)
        expected = np.zeros(WHOLE)
        for i in range(WHOLE):
            partner = i // SIZE * SIZE + SIZE - 1 - i % SIZE
            expected[i] = sum(data[partner] + min(step, partner % 5) for step in range(i % 5))
        assert_values(out, expected)

    def test_barrier_in_ragged_groups_of_two_dimensions(self):
        @kernel
        def from_corner(out, data):
            corner = local_array(1, np.int32)
            row, column = local_index()
            if row == 0 and column == 0:
                corner[0] = data[global_index()]
            barrier()
            out[global_index()] = data[global_index()] - corner[0]

        data, out = sample(shape=(7, 19)), self.zeros((7, 19))
        self.launch(from_corner, out, self.upload(data), ndrange=(7, 19), workgroup=(2, 8))
        assert_values(out, data - data[::2, ::8].repeat(2, 0).repeat(8, 1)[:7, :19])
