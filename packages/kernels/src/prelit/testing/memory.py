"""Allocating and copying, and arrays of every layout."""

from collections import namedtuple

import numpy as np
import pytest

from prelit import global_index, kernel
from prelit.testing.group import COMPLEXES, FLOATS, INTEGERS, ITEMS, Group, assert_values, sample

_Pair = namedtuple("_Pair", "first second")
_LAYOUTS = {
    "transposed": lambda array: array[:19, :5].T,
    "reversed": lambda array: array[4::-1, 18::-1],
    "sliced": lambda array: array[1:11:2, 2:40:2],
    "padded": lambda array: array[3:8, 1:20],
}


@kernel
def _copy(target, source):
    target[global_index()] = source[global_index()]


class Memory(Group):
    def test_memory_is_allocated_with_a_shape_and_dtype(self):
        empty = self.device.empty((3, 5), np.int16)
        assert (empty.shape, empty.ndim, empty.dtype) == ((3, 5), 2, np.int16)
        assert_values(self.device.zeros(7, np.float32), np.zeros(7))
        assert_values(self.device.ones((2, 3), np.uint8), np.ones((2, 3)))
        assert_values(self.device.zeros((0, 3), np.int32), np.zeros((0, 3)))

    @pytest.mark.parametrize("dtype", ["bool", *INTEGERS, *FLOATS, *COMPLEXES])
    def test_memory_round_trip_keeps_every_bit(self, dtype):
        size = ITEMS * np.dtype(dtype).itemsize
        data = np.random.RandomState(0).randint(0, 2 if dtype == "bool" else 256, size, np.uint8)
        out = self.zeros(ITEMS, dtype)
        self.launch(_copy, out, self.upload(data.view(dtype)))
        result = out.to_numpy()
        assert (type(result), result.dtype) == (np.ndarray, dtype)
        assert_values(result.view(np.uint8), data)

    def test_memory_copies_are_independent(self):
        data = sample()
        moved = self.device.asarray(data)
        data[:] = 0
        moved.to_numpy()[:] = 0
        assert_values(moved, sample())

    def test_memory_asarray_converts_only_when_needed(self):
        moved = self.device.asarray([[1, 2], [3, 4]], np.int16)
        assert self.device.asarray(moved) is moved
        converted = self.device.asarray(moved, np.float32)
        assert (moved.dtype, converted.dtype) == (np.int16, np.float32)
        assert_values(converted, [[1, 2], [3, 4]])

    @pytest.mark.parametrize("layout", _LAYOUTS)
    def test_memory_of_numpy_views_is_read_and_written(self, layout):
        view = _LAYOUTS[layout]
        source, target = sample(shape=(20, 40)), np.full((20, 40), 99, np.int32)
        expected = target.copy()
        view(expected)[...] = view(source)
        self.launch(_copy, view(target), view(source), ndrange=(5, 19))
        assert_values(target, expected)

    def test_memory_in_fortran_order_or_broadcast(self):
        data = sample(shape=(5, 19))
        broadcast = [np.broadcast_to(part, data.shape) for part in (data[:1], data[:, :1])]
        for source in (np.asfortranarray(data), *broadcast):
            out = self.zeros((5, 19), np.int32)
            self.launch(_copy, out, source, ndrange=(5, 19))
            assert_values(out, source)

    def test_memory_that_is_mapped_from_a_file(self, tmp_path):
        mapped = np.memmap(tmp_path / "data", np.int32, "w+", shape=ITEMS)
        self.launch(_copy, mapped, self.upload(sample()))
        mapped.flush()
        assert_values(np.fromfile(tmp_path / "data", np.int32), sample())

    def test_memory_of_a_file_that_is_mapped_twice_is_one(self, tmp_path):
        @kernel
        def count_up(first, second):
            for k in range(1, len(first)):
                first[k] = second[k - 1] + 1

        first = np.memmap(tmp_path / "data", np.int32, "w+", shape=ITEMS)
        self.launch(count_up, first, np.memmap(tmp_path / "data", np.int32, "r"), ndrange=1)
        assert_values(first, np.arange(ITEMS))

    def test_memory_that_is_read_only_is_refused_only_for_writing(self):
        frozen, out = sample(), self.zeros(ITEMS, np.int32)
        frozen.flags.writeable = False
        self.launch(_copy, out, frozen)
        assert_values(out, sample())
        with pytest.raises((TypeError, ValueError), match="read-only"):
            self.launch(_copy, frozen, self.zeros(ITEMS, np.int32))
        assert_values(frozen, sample())

    def test_memory_of_zero_dimensions(self):
        @kernel
        def scale(out, total, factor):
            i = global_index()
            out[i] = i * factor[()]
            if i == 20:
                total[()] = factor.ndim + factor.size

        out, total = self.zeros(ITEMS), self.zeros(())
        self.launch(scale, out, total, self.upload(3))
        assert_values(out, 3 * np.arange(ITEMS))
        assert_values(total, 1)

    def test_memory_of_arguments_may_alias(self):
        @kernel
        def interleave(first, second):
            i = global_index()
            before = second[i]
            first[i] = before + 1
            second[i] *= 2
            first[i] += second[i] + before

        data = self.upload(sample())
        self.launch(interleave, data, data)
        assert_values(data, 5 * sample() + 4)

    @pytest.mark.parametrize("boundscheck", [True, False])
    def test_memory_at_negative_indices(self, boundscheck):
        @kernel(boundscheck=boundscheck)
        def wrap(out, data):
            i = global_index()
            out[0, -1 - i] = data[i]
            out[1, i] = data[i - 3]
            out[-1, i] = data[data[i]] + data[-1]

        data, out = sample(np.int8), self.zeros((3, ITEMS))
        self.launch(wrap, out, self.upload(data))
        assert_values(out, [data[::-1], np.roll(data, 3), data[data] + data[-1]])

    def test_memory_through_views_made_in_the_kernel(self):
        @kernel
        def paint(out):
            i = global_index()
            plane = out[i]
            plane[...] = i
            plane[1, i % 4 :] = -1
            plane.T[::-2][0, 0] = 100

        out, expected = self.zeros((ITEMS, 2, 5)), np.zeros((ITEMS, 2, 5))
        self.launch(paint, out)
        for i in range(ITEMS):
            expected[i] = i
            expected[i, 1, i % 4 :] = -1
            expected[i, 0, 4] = 100
        assert_values(out, expected)

    def test_memory_row_takes_a_tuple(self):
        def rows(out, i):
            out[i, 0] = i, 2.5, np.int8(-3)
            out[i, 1] = (7,)
            out[i, 1, ::-2] = _Pair(out[i, 0, 1], out[i, 0, 0])

        @kernel
        def assign(out):
            rows(out, global_index())

        out, expected = self.zeros((ITEMS, 2, 3)), np.zeros((ITEMS, 2, 3), int)
        self.launch(assign, out)
        for i in range(ITEMS):
            rows(expected, i)
        assert_values(out, expected)
        with pytest.raises(ValueError, match="cannot assign 3 values to 4 elements"):
            self.launch(assign, self.zeros((ITEMS, 2, 4)))

    @pytest.mark.parametrize(
        "source",
        [
            list(range(ITEMS)),
            np.ma.masked_less(sample(), 0),
            sample().astype(np.dtype(np.int32).newbyteorder()),
            np.zeros(4 * ITEMS + 1, np.uint8)[1:].view(np.int32),
        ],
        ids=["list", "masked", "byte-swapped", "unaligned"],
    )
    def test_memory_that_would_be_misread_is_refused(self, source):
        with pytest.raises(TypeError, match="`source`"):
            self.launch(_copy, self.zeros(ITEMS, np.int32), source)
