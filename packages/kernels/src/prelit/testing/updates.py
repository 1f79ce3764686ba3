"""Augmented assignments to elements, which are indivisible."""

import numpy as np
import pytest

from prelit import (
    CompileError,
    atomic_add,
    barrier,
    global_index,
    group_index,
    kernel,
    local_array,
    local_index,
    ndrange,
    subgroup_sum,
)
from prelit.interpreter import DataRace
from prelit.testing.group import (
    COMPLEXES,
    FLOATS,
    GROUPS,
    INTEGERS,
    ITEMS,
    WORKGROUP,
    Group,
    assert_values,
    groups_of,
    sample,
)

_BINS = 5


def _add(bins, k, value):
    bins[0, k] += value
    bins[1][k] -= value


def _mix_bits(bins, k, value):
    bins[0, k] |= value
    bins[1, k] ^= value
    bins[2, k] &= value
    bins[3, k] *= value


def _scale_integers(bins, k, value):
    bins[0, k] <<= 1
    bins[1, k] >>= 1
    bins[2, k] //= 2
    bins[3, k] **= 3


def _scale_floats(bins, k, value):
    bins[0, k] *= 2
    bins[1, k] /= 2
    bins[2, k] //= 2


def _turn(bins, k, value):
    bins[0, k] *= 1j
    bins[1, k] += value


@kernel
def _scatter(update, bins, places, data):
    i = global_index()
    update(bins, places[i], data[i])


@kernel
def _gather(update, bins, data):
    update(bins, 0, data[global_index()])


class Updates(Group):
    def require_updates(self, dtype):
        if (
            np.finfo(dtype).bits == 64
            if np.dtype(dtype).kind == "c"
            else np.dtype(dtype).itemsize == 8
        ):
            self.require("atomics64")

    def check_updates(self, update, start, data):
        """At elements that the data choose, and then with all items at one."""
        self.require_updates(start.dtype)
        places = np.arange(ITEMS, dtype=np.int32) % _BINS
        bins, expected = self.upload(start), start.copy()
        self.launch(_scatter, update, bins, self.upload(places), self.upload(data))
        self.launch(_gather, update, bins, self.upload(data), ndrange=3)
        with np.errstate(all="ignore"):
            for place, value in [*zip(places, data, strict=True), *((0, x) for x in data[:3])]:
                update(expected, place, value)
        assert_values(bins, expected)

    @pytest.mark.parametrize("dtype", [*INTEGERS, *FLOATS, *COMPLEXES])
    def test_update_adds_and_subtracts(self, dtype):
        data = sample(dtype) * (1 + 2j) if dtype in COMPLEXES else sample(dtype)
        self.check_updates(_add, sample(dtype, (2, _BINS), 1), data)

    @pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "int32", "uint64"])
    def test_update_mixes_bits_and_multiplies(self, dtype):
        data = sample() > -15 if dtype == "bool" else sample(dtype) | 1
        self.check_updates(_mix_bits, sample(dtype, (4, _BINS), 1), data)

    @pytest.mark.parametrize("dtype", ["int16", "uint32", "int64"])
    def test_update_shifts_divides_and_raises_integers(self, dtype):
        start = np.full((4, _BINS), 30011, dtype)
        self.check_updates(_scale_integers, start, sample(dtype))

    @pytest.mark.parametrize("dtype", FLOATS)
    def test_update_multiplies_and_divides_floats(self, dtype):
        start = np.array([[3] * _BINS, [3] * _BINS, [30000] * _BINS], dtype)
        self.check_updates(_scale_floats, start, sample(dtype))

    @pytest.mark.parametrize("dtype", COMPLEXES)
    def test_update_turns_complex_numbers_or_is_refused(self, dtype):
        self.require("atomics64")
        try:
            self.check_updates(_turn, sample(dtype, (2, _BINS), 1) + 1j, sample(dtype))
        except CompileError as error:
            assert dtype == "complex128" and "only with += and -=" in str(error)

    @pytest.mark.parametrize(
        ("element", "operand"),
        [("float32", "float64"), ("float16", "float32"), ("int8", "int32"), ("int32", "float32")],
    )
    def test_update_with_an_operand_of_another_type(self, element, operand):
        self.require_dtype(np.result_type(element, operand))
        self.check_updates(_add, sample(element, (2, _BINS), 1), sample(operand))

    def test_update_whose_result_cannot_be_stored_raises(self):
        @kernel
        def add(total, data):
            total[0] += data[global_index()]
            barrier()

        data = np.where(np.arange(ITEMS) == 11, np.nan, 1).astype(np.float32)
        with pytest.raises(ValueError, match="NaN"):
            self.launch(add, self.zeros(1, np.int16), self.upload(data), workgroup=WORKGROUP)

    @pytest.mark.parametrize("workgroup", [None, 1, 7, 40])
    def test_update_of_one_element_by_all(self, workgroup):
        @kernel
        def totals(out, sums, data):
            i = global_index()
            if data[i] > 15:
                return
            out[0] += 1
            out[1] -= data[i]
            for k in range(i % 3):
                sums[0] += k + 0.5

        data, out, sums = sample(shape=1001), self.zeros(2, np.int32), self.zeros(1, np.float32)
        self.launch(totals, out, sums, self.upload(data), ndrange=1001, workgroup=workgroup)
        kept = data <= 15
        assert_values(out, [kept.sum(), -data[kept].sum()])
        assert_values(sums, [np.array([0, 0.5, 2])[np.arange(1001) % 3][kept].sum()])

    @pytest.mark.parametrize("workgroup", [None, (2, 3)])
    def test_update_of_rows_and_columns(self, workgroup):
        @kernel
        def margins(rows, columns, data):
            row, column = global_index()
            rows[row] += data[row, column]
            columns[column] += data[row, column]

        data = sample(np.float32, (5, ITEMS))
        rows, columns = self.zeros(5, np.float32), self.zeros(ITEMS, np.float32)
        self.launch(
            margins, rows, columns, self.upload(data), ndrange=data.shape, workgroup=workgroup
        )
        assert_values(rows, data.sum(1))
        assert_values(columns, data.sum(0))

    def test_update_of_local_memory(self):
        @kernel
        def count(out, grand_total, data):
            tile = local_array(3, np.int32)
            value = data[global_index()]
            tile[0] += value
            tile[1 + value % 2] += 1
            barrier()
            if local_index() == 0:
                out[group_index()] = tile[0], tile[1], tile[2]
            grand_total[0] += tile[0]

        data, out, total = sample(), self.zeros((GROUPS, 3), np.int32), self.zeros(1, np.int32)
        self.launch(count, out, total, self.upload(data), workgroup=WORKGROUP)
        groups = groups_of(data)
        assert_values(out, [(x.sum(), (x % 2 == 0).sum(), (x % 2).sum()) for x in groups])
        assert_values(total, [sum(x.sum() * len(x) for x in groups)])

    @pytest.mark.parametrize("align", [True, False])
    def test_update_of_fields_or_a_refusal_of_packed_ones(self, align):
        @kernel
        def deposit(cells, places, data):
            i = global_index()
            cell = cells[places[i]]
            cell.hits += 1
            cell["mass"] += data[i]
            cells[places[i]].moment[1] -= data[i]

        dtype = np.dtype([("hits", "u1"), ("mass", "f4"), ("moment", "i2", 2)], align=align)
        places, data = np.arange(ITEMS, dtype=np.int32) % _BINS, sample(np.int16)
        cells = self.upload(np.zeros(_BINS, dtype))
        try:
            self.launch(deposit, cells, self.upload(places), self.upload(data))
        except CompileError as error:
            assert not align and "align=True" in str(error)
            return
        cells, sums = cells.to_numpy(), np.bincount(places, data)
        assert_values(cells["hits"], np.bincount(places))
        assert_values(cells["mass"], sums)
        assert_values(cells["moment"][:, 1], -sums)

    def test_update_through_arguments_that_alias(self):
        @kernel
        def exchange(left, right, flow):
            i = global_index()
            left[i] -= flow[i]
            right[i] += flow[i]

        flow, cells = sample(), self.zeros(ITEMS + 1, np.int32)
        self.launch(exchange, cells[:-1], cells[1:], self.upload(flow))
        assert_values(cells, -np.diff(flow, prepend=0, append=0))
        left, right = self.zeros(ITEMS, np.int32), self.zeros(ITEMS, np.int32)
        self.launch(exchange, left, right, self.upload(flow))
        assert_values(left, -flow)
        assert_values(right, flow)

    def test_update_at_indices_that_only_some_launches_keep_apart(self):
        @kernel
        def spread(out, step, width, offset):
            for k in range(width):
                out[global_index() * step + k + offset] += 1

        for step, width, offset in (2, 2, 0), (2, 3, 0), (0, 1, 1), (-1, 2, 40), (3, 1, -75):
            out, expected = self.zeros(75, np.int32), np.zeros(75, np.int32)
            self.launch(spread, out, step, width, offset)
            np.add.at(expected, np.add.outer(np.arange(ITEMS) * step + offset, range(width)), 1)
            assert_values(out, expected)

    def test_update_along_a_stride_of_zero(self):
        @kernel
        def count(out):
            out[global_index()] += 1

        cell = np.zeros(1, np.int32)
        self.launch(count, np.lib.stride_tricks.as_strided(cell, (ITEMS,), (0,)))
        assert cell[0] == ITEMS

    def test_update_beside_an_atomic_and_after_a_collective(self):
        @kernel
        def count(out, lanes):
            i = global_index()
            out[i] += 1
            atomic_add(out, ndrange() - 1 - i, 10)
            lanes[0] += subgroup_sum(0) + 1

        self.require("subgroups")
        out, lanes = self.zeros(ITEMS, np.int32), self.zeros(1, np.int32)
        self.launch(count, out, lanes)
        assert_values(out, np.full(ITEMS, 11))
        assert_values(lanes, [ITEMS])

    def test_update_is_seen_by_its_own_item_at_once(self):
        @kernel
        def count_and_read(total, alias, out, owner):
            if global_index() == owner[0]:
                total[0] += 5
                out[0] = alias[0]

        total, out = self.zeros(1, np.int32), self.zeros(1, np.int32)
        self.launch(count_and_read, total, total, out, self.upload([11], np.int32))
        assert_values(out, [5])

    def test_update_by_a_single_item_adds_in_order(self):
        @kernel
        def accumulate(total, data):
            for value in data:
                total[0] += value

        total = self.upload([2.0**24], np.float32)
        self.launch(accumulate, total, self.upload(np.ones(8), np.float32), ndrange=1)
        assert_values(total, [2.0**24])

    def test_update_reads_its_element_before_the_right_side_runs(self):
        def overwrite(out, i):
            out[i] = 100
            return 1

        @kernel
        def count(out):
            out[global_index()] += overwrite(out, global_index())

        out = self.zeros(ITEMS, np.int32)
        self.launch(count, out)
        assert_values(out, np.ones(ITEMS))

    def test_update_of_a_flag_needs_no_atomic_if_all_store_one_value(self):
        @kernel
        def find(found, data):
            if data[global_index()] % 2:
                found[0] = True

        found = self.zeros(1, np.bool_)
        self.launch(find, found, self.upload(np.arange(ITEMS)))
        assert_values(found, [True])

    def test_update_written_out_collides_unless_there_is_one_item(self):
        @kernel
        def total(out, data):
            out[0] = out[0] + data[global_index()]

        out, data = self.zeros(1, np.int32), self.upload(sample())
        self.launch(total, out, data, ndrange=1)
        assert_values(out, sample()[:1])
        with pytest.raises((CompileError, DataRace), match=r"out\[0\]"):
            self.launch(total, out, data)
