"""A plan serves the launches that are like its own, and no others."""

from collections import namedtuple

import numpy as np
import pytest

import prelit
from prelit import global_index, global_linear_index

Pair = namedtuple("Pair", "first second")


@pytest.fixture
def scale():
    @prelit.kernel
    def scale(out, x, factor=2, *, shift=0):
        i = global_index()
        out[i] = x[i] * factor + shift

    scale(np.zeros(4), np.ones(4), ndrange=4)
    return scale


@pytest.fixture
def count():
    @prelit.kernel
    def count(out):
        if global_linear_index() < len(out):
            out[global_linear_index()] += 1

    return count


def test_other_arrays_numbers_and_sizes_take_the_fast_path(scale, slow_launches):
    for n in (3, 1, 0, 100):
        out = np.zeros(n)
        scale(out, np.arange(float(n)), n, ndrange=n)
        np.testing.assert_array_equal(out, np.arange(n) * n)
    assert slow_launches == ["scale"]


def test_alternating_dtypes_and_strides_are_each_read_right(scale, slow_launches):
    base = np.arange(40.0)
    inputs = [base[:20], base[::2], base[:19:-1], np.broadcast_to(7.0, 20)]
    inputs += [base[:20].astype(dtype) for dtype in ("i8", "f4")]
    for x in inputs * 2:
        out = np.zeros(20)
        scale(out, x, ndrange=20)
        np.testing.assert_array_equal(out, x * 2)
    assert len(slow_launches) == 3


def test_number_of_another_class_is_not_read_as_the_last_one():
    @prelit.function
    def same(x):
        return x

    for x in (1, True, 1.0, np.float64(1), np.float32(1), np.int8(-1), 1j, None, (1,), (1, 2)) * 2:
        assert (same(x), type(same(x))) == (x, type(x))


def test_record_is_not_taken_for_a_tuple():
    @prelit.function
    def is_pair(x):
        return isinstance(x, Pair)

    assert [is_pair(x) for x in ((1, 2), Pair(1, 2), (1, 2))] == [False, True, False]


def test_constants_that_compare_equal_are_told_apart():
    @prelit.function
    def same(x):
        return x

    for x in (0, False, 0.0, -0.0, np.float32(0), np.float32(-0.0)) * 2:
        assert repr(same(prelit.Val(x))) == repr(x)


def test_array_of_another_rank_is_not_misread():
    @prelit.function
    def shape(x):
        return x.shape

    for given in [(3,), (3, 2), (), (4,)]:
        assert shape(np.zeros(given)) == given


def test_array_changed_in_place_is_looked_at_again(scale):
    out, x = np.zeros(4), np.arange(4.0)
    scale(out, x, ndrange=4)
    out.flags.writeable = False
    with pytest.raises(ValueError, match=r"writes to `out`, which is read-only; pass a \.copy\(\)"):
        scale(out, x + 1, ndrange=4)
    assert out.tolist() == [0, 2, 4, 6]


def test_keywords_and_defaults_reach_the_right_parameters(scale):
    x = np.ones(1)
    calls = [
        ((x,), {}, 2),
        ((x,), {"factor": 5}, 5),
        ((x,), {"shift": 5}, 7),
        ((x, 3), {"shift": 1}, 4),
        ((), {"shift": 1, "x": x, "factor": 10}, 11),
    ]
    for arguments, keywords, expected in calls * 2:
        out = np.zeros(1)
        scale(out, *arguments, **keywords, ndrange=1)
        assert out[0] == expected
    with pytest.raises(TypeError, match="unexpected keyword argument 'shfit'"):
        scale(out, x, shfit=5, ndrange=1)
    scale.function.__defaults__ = (9,)
    scale(out, x, ndrange=1)
    assert out[0] == 9


def test_int_too_large_for_a_word_is_refused_after_a_good_launch(scale):
    out = np.zeros(1)
    scale(out, np.ones(1), -(2**63), ndrange=1)
    with pytest.raises(OverflowError, match="`factor`"):
        scale(out, np.ones(1), 2**63, ndrange=1)
    assert out[0] == -(2.0**63)


def test_every_form_of_range_runs_each_item_once(count, slow_launches):
    ranges = [6, (6,), [6], np.int32(6), np.array([6]), (2, 3), [3, 2], np.array([2, 3])]
    for _ in range(2):
        slow_launches.clear()
        for ndrange in ranges:
            for workgroup in (None, 1):
                out = np.zeros(8, int)
                count(out, ndrange=ndrange, workgroup=workgroup)
                assert out.tolist() == [1] * 6 + [0] * 2
    assert slow_launches == []


@pytest.mark.parametrize(
    ("good", "bad", "error"),
    [
        ((4, None), (-1, None), ValueError),
        ((4, None), (2**56 + 1, None), ValueError),
        ((4, None), (2**64 + 4, None), ValueError),
        ((1, None), (True, None), TypeError),
        ((4, None), (4.0, None), TypeError),
        ((4, None), (None, None), TypeError),
        ((np.array(4), None), (np.array(4.0), None), TypeError),
        ((np.uint64(4), None), (np.uint64(2**63), None), ValueError),
        (((2, 2), None), ((-2, -2), None), ValueError),
        (((2, 2), None), ((2**32, 2**32), None), ValueError),
        (((2, 2), None), ((2, 2.0), None), TypeError),
        ((4, 2), (4, 0), ValueError),
        ((4, 2), (4, -2), ValueError),
        ((4, 2), (4, 2**16 + 1), ValueError),
        (((2, 2), 1), ((2, 2), 2), ValueError),
        (((2, 2), (2, 2)), ((2, 2), (2**9, 2**9)), ValueError),
        (((2, 2), (2, 2)), ((2, 2), (2, 2, 2)), ValueError),
    ],
    ids=str,
)
def test_bad_sizes_after_good_ones_raise_before_anything_runs(count, good, bad, error):
    count(np.zeros(4, int), ndrange=good[0], workgroup=good[1])
    out = np.zeros(4, int)
    with pytest.raises(error, match=r"ndrange|workgroup"):
        count(out, ndrange=bad[0], workgroup=bad[1])
    assert not out.any()


def test_named_backend_is_not_served_by_the_cpus_plan(scale, monkeypatch):
    calls, interpreter = [], prelit.backend("interpreter")
    monkeypatch.setattr(interpreter, "launch", calls.append)
    scale(np.zeros(4), np.ones(4), ndrange=4, backend="cpu")
    scale(np.zeros(4), np.ones(4), ndrange=4, backend="interpreter")
    scale(interpreter.zeros(4), interpreter.ones(4), ndrange=4)
    assert len(calls) == 2


def test_property_that_makes_a_new_object_each_time_is_still_followed():
    class Settings:
        level = 1.0

        @property
        def table(self):
            return [np.full(1, self.level)]

    settings = Settings()

    @prelit.function
    def read():
        return settings.table[0][0]

    for settings.level in (1.0, 2.0, 3.0):
        assert read() == settings.level
