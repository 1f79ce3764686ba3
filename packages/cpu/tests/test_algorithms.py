"""`prelit.algorithms` against NumPy, on seeded shapes, layouts and values."""

import array
import functools
import itertools
import math
import operator
from collections import namedtuple

import numpy as np
import pytest

import prelit
from prelit import algorithms

DTYPES = ["bool", "int8", "uint16", "int64", "uint64", "float16", "float32", "float64", "complex64"]
# Around a run, a tile, and a second and a third level.
SIZES = [1, 2, 15, 17, 63, 64, 65, 79, 1023, 1024, 1025, 1039, 1041, 4097, 65536, 66000]


def values(random, shape, dtype):
    """Whole numbers, whose sums are exact in any order."""
    dtype = np.dtype(dtype)
    drawn = random.integers(0 if dtype.kind in "bu" else -3, 4, shape)
    return np.asarray(
        drawn + 1j * random.integers(-3, 4, shape) if dtype.kind == "c" else drawn, dtype
    )


def random_shape(random, least_rank=0):
    shape = random.choice(
        [0, 1, 2, 3, 5], random.integers(least_rank, 5), p=[0.04, 0.24] + [0.24] * 3
    )
    if len(shape) and random.random() < 0.6:
        shape[random.integers(len(shape))] = random.choice([17, 64, 65, 130, 1030])
    return tuple(map(int, shape))


def laid_out(random, shape, dtype):
    """In C order, or with its axes in any order, some strided, reversed or broadcast."""
    if random.random() < 0.3 or not shape:
        return values(random, shape, dtype)
    order, steps = random.permutation(len(shape)), random.choice([1, 1, 1, 2, -1], len(shape))
    base = values(random, [shape[axis] * abs(steps[axis]) for axis in order], dtype)
    view = base.transpose(np.argsort(order))[tuple(slice(None, None, step) for step in steps)]
    return np.broadcast_to(view[..., :1], shape) if random.random() < 0.1 else view


def random_axis(random, rank):
    chosen = [int(axis) - rank * int(random.integers(2)) for axis in random.permutation(rank)]
    return [None, tuple(chosen[: random.integers(rank + 1)]), *chosen][random.integers(rank + 2)]


def assert_same(actual, expected):
    assert type(actual) is type(expected)
    np.testing.assert_array_equal(actual, expected, strict=True)


def assert_like_numpy(ours, numpys, *arguments):
    try:
        expected = numpys(*arguments)
    except ValueError as error:
        with pytest.raises(type(error)):
            ours(*arguments)
    else:
        assert_same(ours(*arguments), expected)


@pytest.fixture(params=["shortcuts", "kernels"])
def with_and_without_shortcuts(request, monkeypatch):
    if request.param == "kernels":
        monkeypatch.setattr("prelit.algorithms.small_arrays.SMALL", -1)


def last_not_zero(earlier, later):
    return later if later else earlier


def fused(x, y):
    return 2 * x + y


# map


def test_map_broadcasts_any_layouts():
    random = np.random.default_rng(0)
    for _ in range(60):
        shape = random_shape(random)[:3]
        x, y = laid_out(random, shape, "int32"), values(random, shape, "float32")
        kept = tuple(slice(None) if random.random() < 0.6 else slice(1) for _ in shape)
        y = y[(*kept, ...)][(0,) * int(0 not in shape and random.integers(len(shape) + 1))]
        assert_same(algorithms.map(fused, x, y), fused(x, y))


@pytest.mark.parametrize(
    ("function", "operands"),
    [
        (fused, (np.arange(3, dtype="int8"), 1)),
        (fused, (np.arange(3, dtype="float16"), 0.5)),
        (fused, (np.arange(3, dtype="uint8"), np.int8(3))),
        (fused, ([1, 2], (0.5, 1j))),
        (np.add, (1, 2.5)),
        (np.divide, (np.arange(3, dtype="int16"), 2)),
        (np.isnan, (np.array([1, np.nan]),)),
        (operator.neg, (np.zeros((0, 3), "float32"),)),
    ],
)
def test_map_promotes_as_numpy_does(function, operands):
    arrays = [np.array(x) if isinstance(x, list | tuple) else x for x in operands]
    assert_same(algorithms.map(function, *operands), function(*arrays))


def test_map_takes_the_dtype_of_all_paths_and_of_weak_results():
    x = np.array([-1, -2], np.float32)
    assert_same(algorithms.map(lambda x: x if x > 0 else 0, x), np.zeros(2, np.float32))
    assert_same(algorithms.map(math.floor, x), np.array([-1, -2]))
    assert_same(algorithms.map(float, x), np.array([-1.0, -2.0]))


def test_map_runs_the_function_once_for_each_element(capsys):
    def loud(x):
        print("saw", type(x), x)
        return x > 0

    assert_same(algorithms.map(loud, np.array([7])), np.array([True]))
    assert_same(algorithms.map(loud, np.zeros(0, int)), np.zeros(0, bool))
    assert capsys.readouterr().out == "saw <class 'numpy.int64'> 7\n"


def test_map_follows_a_rebound_helper_to_its_new_dtype():
    helper = np.float32

    def function(x):
        return helper(x)

    for helper in (np.float32, np.int8, np.float32):
        assert_same(algorithms.map(function, np.arange(3)), np.arange(3, dtype=helper))


def test_map_over_more_axes_than_a_range_has():
    x = np.arange(3**9).reshape((3,) * 9)[(slice(2),) * 9]
    assert_same(algorithms.map(np.negative, x), -x)
    assert_same(algorithms.sum(x), x.sum())


def test_map_keeps_fortran_order():
    x = np.arange(12).reshape(3, 4)
    assert algorithms.map(np.negative, x).flags.c_contiguous
    assert algorithms.map(np.negative, x.T).flags.f_contiguous


def test_map_reads_and_writes_structured_arrays():
    pairs = np.zeros(5, [("x", "f4"), ("n", "i2")])
    pair = namedtuple("pair", "x n")
    algorithms.map(lambda i: pair(i / 2, -i), np.arange(5), out=pairs)
    assert_same(algorithms.map(lambda p: p["x"] * p["n"], pairs[::2]), np.float32([0, -2, -8]))


@pytest.mark.parametrize(
    "views",
    [
        lambda a: (a, a),
        lambda a: (a[:], a[:]),
        lambda a: (a[1:], a[:-1]),
        lambda a: (a[:-1], a[1:]),
        lambda a: (a, a.T),
        lambda a: (a, a[0]),
        lambda a: (a, a[::-1]),
        lambda a: (a, a.view(np.int16)[:, :40]),
    ],
)
def test_map_to_an_array_that_overlaps_an_input(views):
    ours, numpys = (np.arange(1600, dtype=np.int32).reshape(40, 40) for _ in range(2))
    out, x = views(ours)
    assert algorithms.map(np.subtract, x, 7, out=out) is out
    np.subtract(views(numpys)[1], 7, out=views(numpys)[0])
    assert_same(ours, numpys)


def test_map_broadcasts_and_casts_to_out():
    out = np.zeros((2, 3), np.float32)
    algorithms.map(np.negative, np.arange(3), out=out)
    assert out.tolist() == [[0, -1, -2]] * 2


def test_other_libraries_arrays_are_used_in_place():
    class Tensor:
        __dlpack__, __dlpack_device__ = (x := np.arange(4.0)).__dlpack__, x.__dlpack_device__

    out = array.array("d", [0] * 4)
    assert algorithms.map(fused, Tensor(), 1, out=out) is out
    assert (out.tolist(), algorithms.sum(out)) == ([1, 3, 5, 7], 16)
    with pytest.raises(ValueError, match="read-only"):
        algorithms.map(abs, 1, out=bytes(4))


def test_map_raises_what_the_function_raises():
    table = np.arange(3)
    with pytest.raises(IndexError, match="index 5 is out of bounds"):
        algorithms.map(lambda i: table[i], np.array([0, 5]))


# Reductions


@pytest.mark.parametrize("name", ["sum", "max"])
def test_reductions_along_any_axes_of_any_layout(name):
    random = np.random.default_rng(1)
    for _ in range(300):
        x = laid_out(random, random_shape(random), "float32")
        assert_like_numpy(
            getattr(algorithms, name), getattr(np, name), x, random_axis(random, x.ndim)
        )


@pytest.mark.parametrize("dtype", DTYPES)
def test_reductions_have_numpys_dtypes(dtype):
    x = values(np.random.default_rng(2), (3, 60), dtype)
    x[0], x[1] = 0, 1
    for name in ("sum", "min", "all"):
        assert_like_numpy(getattr(algorithms, name), getattr(np, name), x, -1)
    assert_same(algorithms.sum(x[:, :0]), x[:, :0].sum())


def test_reductions_of_every_size_see_each_element_once_and_in_order():
    random = np.random.default_rng(3)
    for size in SIZES:
        x = random.integers(1, 1 << 40, (2, size))
        assert_same(algorithms.reduce(operator.add, x, 5, 1), x.sum(1) + 5)
        assert_same(algorithms.reduce(lambda a, b: a + b, x, 5, 1), x.sum(1) + 5)
        assert_same(algorithms.reduce(operator.add, x.T.copy(), 5, 0), x.sum(1) + 5)
        for end in sorted(random.integers(size, size=3), reverse=True):
            x[:, end:] = 0
            assert algorithms.reduce(last_not_zero, x[1], -1) == (x[1, end - 1] if end else -1)


def test_reduce_keeps_c_order_in_any_layout():
    random = np.random.default_rng(4)
    for _ in range(30):
        x = laid_out(random, random_shape(random, 1), "int64")
        expected = functools.reduce(last_not_zero, x.flat, np.int64(9))
        assert_same(algorithms.reduce(last_not_zero, x, 9), expected)


def add_square(total, value):
    return total + value * value


@pytest.mark.parametrize(
    ("op", "x", "init"),
    [
        (add_square, np.arange(1000.0), 0.0),
        (add_square, np.full(100, 1e-6, np.float32), 0.0),
        (add_square, np.arange(2.0, 4), 0.0),
        (add_square, np.eye(1, 2000, 777)[0] * 3, 0.0),
        (lambda total, value: total + (value > 0.5), np.linspace(0, 0.9, 50), 0),
        (lambda total, value: total * 31 + value, np.arange(70), 0),
        (lambda total, value: min(total, abs(value)), np.array([-5.0, 1, 2]), np.inf),
        (lambda total, value: (total + value) / 2, np.arange(600.0).reshape(200, 3), 0.0),
    ],
)
def test_reduce_refuses_what_a_tree_would_get_wrong(op, x, init):
    with pytest.raises(ValueError, match="not associative"):
        algorithms.reduce(op, x, init, 0)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "complex64"])
def test_rounding_and_special_values_are_not_taken_for_a_bad_operator(dtype):
    random, limits = np.random.default_rng(8), np.finfo(dtype)
    specials = [np.nan, np.inf, -np.inf, limits.max, -limits.max, limits.tiny, 0, 1, -1]
    ops = (lambda a, b: a + b), (lambda a, b: a * b), (lambda a, b: 1 - (1 - a) * (1 - b))
    for size, _ in itertools.product((1, 2, 3, 5, 200), range(20)):
        mixed = random.standard_normal(size) * 10.0 ** random.integers(-3, 4, size)
        odd = np.where(random.random(size) < 0.3, random.choice(specials, size), mixed)
        small = random.random(size) * 10.0 ** random.integers(-9, 0)
        for op, x in *itertools.product(ops[:2], (mixed, odd)), (ops[2], small):
            x = x.astype(dtype)
            assert algorithms.reduce(op, x, -x[0]).dtype == dtype
            assert algorithms.scan(op, x).shape == x.shape


@pytest.mark.parametrize("op", [min, max])
@pytest.mark.parametrize("place", [0, 64, 100])
def test_pythons_min_and_max_treat_nan_as_a_loop_does(op, place):
    x = np.zeros((2, 300))
    x[0, place : place + 3] = np.nan, 5, -5
    for init in (0.0, np.nan):
        expected = [functools.reduce(op, row, init) for row in x]
        np.testing.assert_array_equal(algorithms.reduce(op, x, init, 1), expected)
    expected = [list(itertools.accumulate(row, op)) for row in x]
    np.testing.assert_array_equal(algorithms.scan(op, x, 1), expected)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64", "float32", "float64"])
def test_a_small_reduce_gives_what_the_kernels_do(dtype, monkeypatch):
    x = values(np.random.default_rng(14), (5, 7), dtype)
    cases = [(op, x, init) for op in (np.add, np.maximum) for init in (3, 0.5, np.float64(1))]
    cases += [(np.logical_or, x[:0], 2), (np.add, x.T, 1), (np.add, x[:, ::2], 1)]
    shortcuts = [algorithms.reduce(*case) for case in cases]
    monkeypatch.setattr("prelit.algorithms.small_arrays.SMALL", -1)
    for case, shortcut in zip(cases, shortcuts, strict=True):
        assert_same(shortcut, algorithms.reduce(*case))


def test_a_small_reduce_keeps_an_init_that_rounding_would_lose():
    assert algorithms.reduce(np.add, np.array([1e30, -1e30]), 1) == 1


@pytest.mark.usefixtures("with_and_without_shortcuts")
def test_reduce_promotes_with_init():
    small = np.full(300, 100, np.int8)
    assert_same(algorithms.reduce(np.add, small, 1000), np.int64(31000))
    assert_same(algorithms.reduce(np.add, small, 0.5), np.float64(30000.5))
    assert_same(algorithms.reduce(max, small, 0), np.int8(100))
    assert_same(algorithms.reduce(np.multiply, np.ones((0, 2), "f2"), 3, 0), np.float16([3, 3]))
    with pytest.raises(OverflowError):
        algorithms.reduce(np.maximum, small, -1000)


def test_mapreduce_broadcasts():
    x, y = np.arange(70, dtype=np.int16), np.arange(90, dtype=np.int16)
    for axis in (None, 0, -1):
        actual = algorithms.mapreduce(np.multiply, np.add, x[:, None], y, init=0, axis=axis)
        assert_same(actual, (x[:, None] * y).sum(axis))
    assert_same(algorithms.mapreduce(lambda x: x > 9, operator.add, x, init=0), np.int64(60))
    assert_same(algorithms.mapreduce(np.negative, min, x, init=0), np.int16(-69))


@pytest.mark.parametrize("special", [[np.nan], [np.inf], [np.inf, -np.inf], [3e38, 3e38], [-0.0]])
@pytest.mark.usefixtures("with_and_without_shortcuts")
def test_reductions_of_nan_and_infinity(special):
    for size, place in ((len(special), 0), (2000, 0), (2000, 1500)):
        x = np.zeros(size, np.float32)
        x[place : place + len(special)] = special
        with np.errstate(all="ignore"):
            for name in ("sum", "min", "max", "any", "all"):
                assert_same(getattr(algorithms, name)(x), getattr(np, name)(x))


@pytest.mark.parametrize("dtype", DTYPES)
def test_whole_reductions_of_small_arrays_of_every_size(dtype):
    random = np.random.default_rng(13)
    for size in 0, 127, 128, 4095, 4096, *SIZES[: 10 if dtype == "float16" else None]:
        x = values(random, min(size, 500) if dtype == "float16" else size, dtype)
        for name in ("sum", "min", "any"):
            assert_like_numpy(getattr(algorithms, name), getattr(np, name), x)


@pytest.mark.parametrize("size", [3, 200, 5000])
def test_a_small_sum_keeps_what_rounding_would_lose(size):
    x = np.ones(size)
    x[[0, -1]] = 1e30, -1e30
    assert algorithms.sum(x) == size - 2


@pytest.mark.usefixtures("with_and_without_shortcuts")
@pytest.mark.parametrize("size", [1, 500, 5000])
@pytest.mark.parametrize("axis", [None, 0])
@pytest.mark.parametrize("dtype", [np.float64, np.complex64])
def test_sums_of_negative_zeros_have_numpys_sign(size, axis, dtype):
    x = -np.zeros(size, dtype)
    assert algorithms.sum(x, axis).tobytes() == np.sum(x).tobytes()
    assert algorithms.reduce(np.add, x, x[0], axis).tobytes() == x[0].tobytes()
    assert algorithms.scan(np.add, x).tobytes() == np.cumsum(x).tobytes()


def test_float_sums_are_at_least_as_accurate_as_numpys():
    random = np.random.default_rng(5)
    for draw in (random.random, random.standard_normal, lambda n: np.full(n, random.random())):
        for size in (50, 3000, 300_000):
            arrays = [draw(size).astype(np.float32) for _ in range(20)]
            exact = np.array([x.sum(dtype=np.float64) for x in arrays])
            ours, numpys = (
                abs([*map(add, arrays)] - exact).sum() for add in (algorithms.sum, np.sum)
            )
            assert ours <= numpys
    assert algorithms.sum(np.ones(5000, np.float16)) == 5000


def test_float_results_do_not_depend_on_the_thread_count(monkeypatch):
    x, results = np.random.default_rng(6).standard_normal(3_000_001, np.float32), set()
    for count in (1, 2, 7):
        monkeypatch.setattr(prelit.backend("cpu"), "num_threads", count)
        results.add((algorithms.sum(x).tobytes(), algorithms.scan(np.add, x).tobytes()))
    assert len(results) == 1


# scan


def test_scan_along_any_axis_of_any_layout():
    random = np.random.default_rng(7)
    for _ in range(150):
        x = laid_out(random, random_shape(random, 1), "int64")
        axis = int(random.integers(-x.ndim, x.ndim))
        assert_same(algorithms.scan(np.add, x, axis), x.cumsum(axis))


def test_scan_of_every_size_keeps_the_order():
    random = np.random.default_rng(8)
    for size in SIZES:
        x = random.integers(1, 1 << 40, (2, size)) * (random.random((2, size)) < 3 / size)
        latest = np.maximum.accumulate(np.where(x != 0, np.arange(size), 0), 1)
        expected = np.take_along_axis(x, latest, 1)
        assert_same(algorithms.scan(last_not_zero, x, -1), expected)
        assert_same(algorithms.scan(last_not_zero, x.T.copy()), expected.T)
        assert_same(algorithms.scan(operator.add, x + 1, 1), (x + 1).cumsum(1))


@pytest.mark.parametrize("dtype", ["bool", "uint16", "float16", "complex64"])
def test_scan_has_numpys_dtypes(dtype):
    x = values(np.random.default_rng(9), 100, dtype)
    assert_same(algorithms.scan(np.add, x), x.cumsum())


def test_scan_carries_nan_forward_only():
    x = np.arange(3000, dtype=np.float32)
    x[1500] = np.nan
    assert_same(algorithms.scan(np.add, x), x.cumsum())
    assert_same(algorithms.scan(np.maximum, x), np.maximum.accumulate(x))


# Sorting and searching


def assert_sorts(x, axis=-1):
    assert_same(algorithms.argsort(x, axis), np.argsort(x, axis, kind="stable"))
    actual, expected = algorithms.sort(x, axis), np.sort(x, axis, kind="stable")
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    assert actual.tobytes() == expected.tobytes()  # zeros keep their signs, and their order


def test_sort_along_any_axis_of_any_layout():
    random = np.random.default_rng(10)
    for _ in range(100):
        x = laid_out(random, random_shape(random, 1), "int64")
        assert_sorts(x, [None, *range(-x.ndim, x.ndim)][random.integers(2 * x.ndim + 1)])


def test_sort_of_every_size_and_order():
    random = np.random.default_rng(11)
    for size in SIZES:
        x = random.integers(-size, size, size)
        assert_sorts(np.stack([x, np.sort(x), np.sort(x)[::-1], x % 3]))


@pytest.mark.parametrize("threads", [2, 3])
@pytest.mark.parametrize("rows", [1, 2, 5])
def test_long_sorts_on_several_threads_are_stable(rows, threads, monkeypatch):
    monkeypatch.setattr(prelit.backend("cpu"), "num_threads", threads)
    random = np.random.default_rng(14)
    x = random.integers(-500, 500, (rows, 300_000 // rows)).astype(np.float32)
    x[random.random(x.shape) < 0.01] = np.nan
    assert_sorts(x * random.choice(np.float32([1, -1]), x.shape))
    assert_sorts(np.copysign(x, random.normal(size=x.shape)))


@pytest.mark.parametrize("dtype", ["int64", "uint64", "float64"])
def test_argsort_tells_apart_keys_that_differ_only_in_their_last_bits(dtype):
    limits = (np.finfo if dtype == "float64" else np.iinfo)(dtype)
    x = (np.random.default_rng(15).integers(0, 50, 3000) + (1 << 52)).astype(dtype)
    x[[7, 70]] = limits.max, limits.min
    assert_sorts(x)
    assert_sorts(x.reshape(3, -1))


@pytest.mark.parametrize("dtype", ["bool", "uint64", "float16", "float32", "float64", "complex64"])
def test_sort_and_search_in_numpys_order(dtype):
    random = np.random.default_rng(12)
    x = values(random, 700, dtype)
    if x.dtype.kind in "fc":
        parts = x.view(x.real.dtype)
        parts[random.integers(700, size=400)] = random.choice([np.nan, -np.nan, -np.inf, -0.0], 400)
    elif dtype == "uint64":
        x <<= 62
    assert_sorts(x)
    for side in ("left", "right"):
        assert_like_numpy(algorithms.searchsorted, np.searchsorted, np.sort(x), x, side)


@pytest.mark.parametrize(
    ("a", "v"),
    [
        (np.float32([0.1, 0.2]), 0.1),
        (np.int8([1, 5]), [[1000, -1000], [5, 2]]),
        ([], [1.0]),
        ([1.0], np.zeros((0, 2))),
    ],
)
def test_searchsorted_promotes_and_keeps_the_shape(a, v):
    assert_like_numpy(algorithms.searchsorted, np.searchsorted, a, v, "right")


# Bad input

X = np.zeros((2, 3))
UNALIGNED = np.zeros(33, np.uint8)[1:].view(float)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: algorithms.map(fused, X, X.T), ValueError, "shape mismatch"),
        (lambda: algorithms.map(fused, X, 1, out=X[0]), ValueError, r"out has the shape \(3,\)"),
        (lambda: algorithms.map(fused, X, 1, out=X.astype(int)), TypeError, "returns float64, but"),
        (
            lambda: algorithms.map(abs, X, out=np.broadcast_to(0.0, X.shape)),
            ValueError,
            "read-only",
        ),
        (lambda: algorithms.map(abs, X, out=[0]), TypeError, "out must be an array"),
        (lambda: algorithms.map(X, abs), TypeError, "takes a function first"),
        (lambda: algorithms.map(abs), TypeError, "at least one array"),
        (lambda: algorithms.map(lambda x: (x, x), X), TypeError, "a number, not a tuple"),
        (lambda: algorithms.map(lambda x: None, X), TypeError, "a number, not a NoneType"),
        (lambda: algorithms.map(fused, X), prelit.CompileError, "`y`"),
        (lambda: algorithms.map(fused, X, None), TypeError, "not a NoneType"),
        (lambda: algorithms.sum(np.ma.masked_equal(X, 0)), TypeError, "masked array"),
        (lambda: algorithms.sum(X.astype(">f8")), TypeError, r"of sum\(\) is byte-swapped"),
        (lambda: algorithms.sort(UNALIGNED), TypeError, r"of sort\(\) is an array that is not al"),
        (
            lambda: algorithms.map(abs, 1.0, out=UNALIGNED),
            TypeError,
            r"of map\(\) is an array that",
        ),
        (lambda: algorithms.map(abs, X.astype("M8[s]")), TypeError, r"of map\(\) is of dtype date"),
        (lambda: algorithms.sum(X.astype(object)), TypeError, "combines numbers"),
        (lambda: algorithms.sum(X, 2), np.exceptions.AxisError, "axis 2"),
        (lambda: algorithms.sum(X, (0, -2)), ValueError, "repeated axis"),
        (lambda: algorithms.sum(X, 1.0), TypeError, "float"),
        (lambda: algorithms.sum(1.0, 0.0), TypeError, "float"),
        (lambda: algorithms.sum(X, [0]), TypeError, "list"),
        (lambda: algorithms.sum(X, True), TypeError, "not a bool"),
        (lambda: algorithms.max(X, (0, True)), TypeError, "not a bool"),
        (lambda: algorithms.scan(np.add, X, True), TypeError, "not a bool"),
        (lambda: algorithms.argsort(X, True), TypeError, "not a bool"),
        (lambda: algorithms.min(X[:0]), ValueError, "zero-size array"),
        (lambda: algorithms.reduce(np.add, X, None), TypeError, "init must be a number"),
        (lambda: algorithms.reduce(np.subtract, X, 0), ValueError, "associative"),
        (lambda: algorithms.scan(operator.truediv, X), ValueError, "associative"),
        (lambda: algorithms.scan(X, np.add), TypeError, "needs a function"),
        (lambda: algorithms.scan(np.add, X, -3), np.exceptions.AxisError, "axis -3"),
        (lambda: algorithms.sort(X.astype(object)), TypeError, "compares numbers"),
        (lambda: algorithms.sort(np.array(["b", "a"])), TypeError, r"of sort\(\) is of dtype <U1"),
        (lambda: algorithms.sort(1.0), np.exceptions.AxisError, "axis -1"),
        (lambda: algorithms.searchsorted(X, 1), ValueError, "one axis"),
        (lambda: algorithms.searchsorted(X[0], 1, "up"), ValueError, "'left' or 'right'"),
        (
            lambda: algorithms.map(fused, X, prelit.backend("interpreter").zeros(3)),
            TypeError,
            "NumPy arrays and arrays of the back-end 'interpreter'",
        ),
    ],
)
def test_bad_input_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        call()
