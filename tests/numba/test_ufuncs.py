"""`vectorize`, `guvectorize` and `stencil`."""

import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import prelit
from prelit.numba import errors, float64, guvectorize, njit, stencil, vectorize
from prelit_test_support.scratch_projects import Project, compiled, loaded, recompiled

GRID = np.arange(12.0).reshape(3, 4)


def combine(a, b):
    return a * 2 + b


def running_total(x, start, out):
    for i in range(len(x)):
        start += x[i]
        out[i] = start


def assert_same(found, wanted):
    assert_array_equal(found, wanted, strict=True)


@pytest.mark.parametrize("target", ["cpu", "parallel"])
def test_a_vectorized_function_has_a_ufuncs_methods(target):
    f = vectorize(["int32(int32, int32)", "float64(float64, float64)"], target=target)(combine)
    plain = np.frompyfunc(combine, 2, 1)
    assert (f.nin, f.nout, f.types, f.__name__) == (2, 1, ["ii->i", "dd->d"], "combine")
    assert_same(f(GRID, GRID), GRID * 3)
    assert_same(f(GRID.T, [1, 2, 3]), GRID.T * 2 + [1, 2, 3])
    assert_same(f(np.int8([100]), np.int16(1)), np.int32([201]))
    out = np.zeros_like(GRID)
    assert f(GRID, 1, out=out, where=GRID > 9) is out
    assert out.sum() == 44
    for axis in (0, 1):
        assert_same(f.reduce(GRID, axis), plain.reduce(GRID, axis).astype(float))
    halving = vectorize([float64(float64, float64)], target=target)(lambda a, b: a / 2 + b)
    assert_same(halving.accumulate(np.full(100_000, 1.0))[[1, -1]], np.array([1.5, 2]))
    assert_same(f.outer(GRID[0], GRID[1]), GRID[0, :, None] * 2 + GRID[1])
    f.at(row := np.ones(2), [0, 0], 1)
    assert row.tolist() == [7, 1]
    with pytest.raises(TypeError, match="not supported for the input types"):
        f(1j, 1)


def test_without_signatures_loops_are_added_as_needed():
    f = vectorize(combine)
    assert f.types == []
    assert_same(f(np.int8([100]), np.int8([1])), np.int64([201]))
    assert_same(f(GRID, 0.5), GRID * 2 + 0.5)
    assert f.reduce(np.array([1j, 2])) == 2 + 2j
    assert f.types == ["bb->l", "dd->d", "DD->D"]
    with pytest.raises(errors.TypingError):
        vectorize(lambda x: x.nothing)(GRID)


def test_an_error_in_the_kernel_reaches_the_caller_and_division_has_none():
    @vectorize(["float64(float64)"])
    def checked(x):
        if x == 5:
            raise ValueError("five")
        return 1 / x

    assert checked(0) == np.inf
    for operand in (GRID, np.arange(50_000.0)[::-1], np.arange(50_000)):
        with pytest.raises(ValueError, match="five"):
            checked(operand)


@pytest.mark.parametrize("target", ["cpu", "parallel"])
def test_a_generalized_ufunc_takes_axes_and_outputs(target):
    f = guvectorize(["f8[:], f8, f8[:]"], "(n),()->(n)", target=target)(running_total)
    assert_same(f(GRID, 1), GRID.cumsum(1) + 1)
    assert_same(f(GRID, np.arange(4), axis=0), GRID.cumsum(0) + np.arange(4))
    assert_same(f(GRID, 0, axes=[0, (), 1]), GRID.cumsum(0).T)
    out = np.zeros_like(GRID)
    assert f(GRID, 0, out) is out
    assert_same(out, GRID.cumsum(1))

    @guvectorize([(float64[:, :], float64[:], float64[:])], "(m,n)->(),(n)", target=target)
    def extremes(x, lowest, highest):
        lowest[0] = x.min()
        highest[:] = x.max(axis=0)

    lowest, highest = extremes(np.stack([GRID, -GRID]))
    assert (lowest.tolist(), highest.tolist()) == ([0, -11], [[8, 9, 10, 11], [0, -1, -2, -3]])


def test_a_dynamic_generalized_ufunc_needs_its_outputs():
    f = guvectorize("(n),()->(n)")(running_total)
    assert_same(f(np.int8([100, 100]), 1, np.zeros(2, np.int16)), np.int16([101, 201]))
    assert_same(f(np.int8([100, 100]), 1, np.zeros(2)), np.array([101.0, 201]))
    with pytest.raises(TypeError, match="Too few arguments"):
        f(GRID, 1)


def test_writable_inputs_are_copied_back():
    @guvectorize(["f8, f8[:]"], "(),(n)", writable_args=("row",))
    def fill(value, row):
        row[:] = value

    fill(np.array([1.0, 2]), rows := np.zeros((2, 2), np.float32))
    assert rows.tolist() == [[1, 1], [2, 2]]


def test_compiled_code_calls_them():
    eager, dynamic = vectorize(["int8(int8, int8)", "f8(f8, f8)"])(combine), vectorize(combine)
    totals = guvectorize(["f8[:], f8, f8[:]"], "(n),()->(n)")(running_total)

    @njit
    def use(x, byte):
        out, counts = np.empty_like(x), np.ones(2)
        totals(x, 1.0, out)
        dynamic.at(counts, np.array([0, 0]), 1)
        return eager(byte, byte), dynamic(byte, byte), eager(x, x[0]), out, eager.reduce(x), counts

    found = use(GRID, np.int8(100))
    wanted = 44, 300, GRID * 2 + GRID[0], GRID.cumsum(1) + 1, eager.reduce(GRID), [7, 1]
    for pair in zip(found, wanted, strict=True):
        assert_array_equal(*pair)


def test_compiled_code_reduces_over_any_axes():
    add = vectorize(identity=0)(lambda a, b: a + b)
    use = njit(
        lambda x: (add.reduce(x, (1, 0)), add.reduce(x, None), add.reduceat(x, [0, 3, 1], 1))
    )
    *totals, parts = use(GRID)
    assert totals == [66, 66]
    assert_same(parts, np.add.reduceat(GRID, [0, 3, 1], 1))
    ordered = vectorize(combine)
    with pytest.raises(ValueError, match="not reorderable"):
        njit(lambda x: ordered.reduce(x, None))(GRID)


def test_object_mode_runs_python():
    digits = vectorize(["int64(float64)"], forceobj=True)(lambda x: len({x: repr(float(x))}[x]))
    assert digits(np.array([1.5, 10.25])).tolist() == [3, 5]
    totals = guvectorize(["f8[:], f8, f8[:]"], "(n),()->(n)", forceobj=True)(running_total)
    assert_same(totals(GRID.T, 1), GRID.T.cumsum(1) + 1)


def test_other_libraries_arrays_and_pickles():
    dask, pandas = pytest.importorskip("dask.array"), pytest.importorskip("pandas")
    f, totals = vectorize(combine), guvectorize(["f8[:], f8, f8[:]"], "(n),()->(n)")(running_total)
    chunks = dask.from_array(GRID, (1, 4))
    assert_same(f(chunks, 1).compute(), GRID * 2 + 1)
    assert_same(totals(chunks, 1).compute(), GRID.cumsum(1) + 1)
    assert f(pandas.Series([1, 2], ["a", "b"]), 1).to_dict() == {"a": 3, "b": 5}
    assert_same(pickle.loads(pickle.dumps(totals))(GRID, 0), GRID.cumsum(1))


def test_a_stencil_may_be_defined_in_compiled_code():
    @njit
    def shift(values):
        @stencil
        def previous(a):
            return a[-1]

        return previous(values)

    assert shift(np.arange(1, 4)).tolist() == [0, 1, 2]


def test_a_stencil_finds_its_neighbourhood_and_fills_the_border():
    mean = stencil(lambda a: (a[0, 1] + a[-1, 0]) / 2)
    wanted = np.zeros((3, 4))
    wanted[1:, :-1] = (GRID[1:, 1:] + GRID[:-1, :-1]) / 2
    assert_same(mean(GRID.astype(int)), wanted)
    assert_same(njit(parallel=True)(lambda a: mean(a))(GRID), wanted)
    assert mean.neighborhood == ((-1, 0), (0, 1))

    @stencil(neighborhood=((-1, 1),), cval=9, standard_indexing=("weights",))
    def weighted(a, weights, scale):
        return (a[-1:2] * weights).sum() * scale

    assert weighted(np.arange(4), np.array([1, 0, 1]), 2).tolist() == [9, 4, 8, 9]
    assert stencil(lambda a: a[1])(np.arange(3), out=np.full(3, 7)).tolist() == [1, 2, 7]
    with pytest.raises(errors.NumbaValueError, match="'neighborhood' option required"):
        stencil(lambda a, k: a[k])(np.arange(3), 1)


def test_a_stencil_is_made_in_compiled_code():
    @njit(parallel=True)
    def smooth(a):
        reach = 2
        near = stencil(lambda a, c: a[1 - c] + a[c])(a, reach)
        return near, stencil(lambda a: a[-1:1].sum(), neighborhood=((-1, 0),), cval=7)(a)

    assert [x.tolist() for x in smooth(np.arange(5))] == [[0, 3, 5, 0, 0], [7, 1, 3, 5, 7]]


def test_nothing_compiles_at_decoration_or_in_a_second_process(tmp_path):
    before = prelit.stats().compiled
    assert vectorize(["f4(f4, f4)"])(combine).types == ["ff->f"]
    assert prelit.stats().compiled == before
    project = Project(tmp_path)
    project.write(
        library="""
        from prelit.numba import guvectorize, stencil, vectorize
        SCALE = 2
        scaled = vectorize(["f8(f8)"])(lambda x: x * SCALE)
        shifted = stencil(lambda a: a[1] * SCALE)

        @guvectorize(["f8[:], f8[:]"], "(n)->()")
        def total(x, out):
            out[0] = x.sum() * SCALE

        def run():
            x = np.ones(2)
            return scaled(x)[0], total(x), shifted(x)[0]
        """
    )
    call = "import library; *library.run(), 'llvmlite' in sys.modules"
    assert project.run(call) == compiled([2, 4, 2, True], 3)
    assert project.run(call) == loaded([2, 4, 2, False], 3)
    project.edit("library", "SCALE = 2", "SCALE = 3")
    assert project.run(call) == recompiled([3, 6, 3, True], 3)


def test_threads_that_make_first_calls_at_once_add_one_loop():
    successor = vectorize(lambda x: x + 1)
    barrier = threading.Barrier(4)

    def call(_):
        barrier.wait()
        return successor(np.arange(2)).tolist()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(call, range(4))) == [[1, 2]] * 4
    assert successor.types == ["l->l"]
