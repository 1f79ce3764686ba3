"""Arrays as people have them are used in place, or refused with the cure."""

import sys

import numpy as np
import pytest

import prelit
from prelit import global_index


@prelit.kernel
def double(out, x):
    i = global_index()
    out[i] = 2 * x[i]


VIEWS = {
    "transposed": lambda a: a.T,
    "reversed": lambda a: a[::-1, ::-1],
    "sliced": lambda a: a[1::3, 2:-1:2],
    "inner block": lambda a: a[2:-2, 1:-1],
    "one column": lambda a: a[:, 3:4],
    "new axis": lambda a: a[3, :, None],
    "diagonal": lambda a: a.reshape(-1, order="A")[::38],
    "empty": lambda a: a[:, :0],
}


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_view_is_read_and_written_in_place(view, order):
    x = view(np.arange(21.0 * 37).reshape((21, 37), order=order))
    out, expected = (np.full((21, 37), -1.0, order=order) for _ in range(2))
    double(view(out), x, ndrange=x.shape)
    view(expected)[...] = 2 * x
    np.testing.assert_array_equal(out, expected)


@pytest.mark.parametrize(
    "x",
    [
        np.broadcast_to(np.arange(19.0), (5, 19)),
        np.broadcast_to(np.arange(5.0)[:, None], (5, 19)),
        np.lib.stride_tricks.sliding_window_view(np.arange(30.0), 19),
        np.frombuffer(np.arange(19.0).tobytes()),
    ],
    ids=["broadcast rows", "broadcast columns", "windows", "bytes"],
)
def test_read_only_array_is_read_but_not_written(x):
    out, original = np.zeros(x.shape), x.copy()
    double(out, x, ndrange=x.shape)
    np.testing.assert_array_equal(out, 2 * x)
    with pytest.raises(ValueError, match="writes to `out`, which is read-only"):
        double(x, out, ndrange=x.shape)
    np.testing.assert_array_equal(x, original)


def test_field_whose_stride_is_no_multiple_of_its_size_is_read_right():
    records = np.zeros(19, np.dtype([("z", "c8"), ("tag", "i4")], align=True))
    records["z"], out = np.arange(19) * (1 + 2j), np.zeros(19, "c8")
    double(out, records["z"], ndrange=19)
    np.testing.assert_array_equal(out, 2 * records["z"])


def test_array_without_axes_is_read_and_written():
    @prelit.kernel
    def increment(x):
        x[()] += 1

    x = np.array(41)
    increment(x, ndrange=1)
    assert x == 42


def test_memory_mapped_file_is_written_and_a_read_only_one_is_not(tmp_path):
    mapped = np.memmap(tmp_path / "data", float, "w+", shape=50)
    double(mapped, np.arange(50.0), ndrange=50)
    mapped.flush()
    with pytest.raises(ValueError, match="read-only"):
        double(np.memmap(tmp_path / "data", float, "r"), np.zeros(50), ndrange=50)
    np.testing.assert_array_equal(np.fromfile(tmp_path / "data"), 2 * np.arange(50))


@pytest.mark.skipif(sys.platform != "linux", reason="needs a sparse file")
def test_elements_past_two_to_the_32_are_reached(tmp_path):
    @prelit.kernel
    def mark(x, start, step):
        x[start + global_index() * step] += 1

    @prelit.kernel
    def mark_run(x, start):
        x[start + global_index()] += 1

    x = np.memmap(tmp_path / "sparse", np.int8, "w+", shape=2**32 + 100)
    mark(x, 50, 2**30, ndrange=5)
    mark_run(x[:: 2**30], 0, ndrange=5)
    for start in (2**31 - 20, 2**32 - 20):
        mark_run(x, start, ndrange=40)
        assert x[start - 1 : start + 41].tolist() == [0, *[1] * 20, 2, *[1] * 19, 0]
    assert x[50 :: 2**30].tolist() == [1] * 5
    assert np.flatnonzero(x[:100]).tolist() == [0, 50]
    with pytest.raises(IndexError, match=f"index {len(x)} "):
        mark_run(x, len(x) - 5, ndrange=6)
    (tmp_path / "sparse").unlink()


@pytest.mark.parametrize(
    ("x", "cure"),
    [
        (np.zeros(33, np.uint8)[1:].view(float), r"not aligned.*\.copy\(\)"),
        (np.zeros(4, "i1,f8")["f1"], r"not aligned.*\.copy\(\)"),
        (np.ones(4, np.dtype(float).newbyteorder()), r"byte-swapped.*\.astype\(np\.float64\)"),
        (np.ma.masked_array(np.ones(4), [0, 1, 0, 0]), r"masked.*\.filled\("),
        (np.ones(4).view(type("Quantity", (np.ndarray,), {})), r"Quantity.*np\.asarray\(\)"),
        (np.ones(4, "M8[s]"), r"datetime64.*\.astype\(\)"),
        ([1.0, 2.0, 3.0, 4.0], r"list.*np\.asarray\(\)"),
    ],
    ids=["unaligned", "packed field", "swapped", "masked", "subclass", "dates", "list"],
)
def test_what_would_be_misread_is_refused_even_after_a_good_launch(x, cure):
    for good in (np.ones(4), np.ones(8)[::2]):
        double(np.zeros(4), good, ndrange=4)
    out = np.zeros(4)
    with pytest.raises(TypeError, match=rf"argument `x` of double\(\) is .*{cure}"):
        double(out, x, ndrange=4)
    assert not out.any()
