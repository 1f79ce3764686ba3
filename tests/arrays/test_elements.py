"""An array's elements one by one, its layout, and other views of its memory."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided, sliding_window_view

import prelit
from prelit_test_support.as_numpy import check, sample, varied

sweep = pytest.mark.sweep(one_in=8)
NAMES = {"as_strided": as_strided, "sliding_window_view": sliding_window_view}


def test_elements_and_layout():
    check(
        "a.flat[1] = 4\n"
        "a.flat[-2], a.item(3), a.tolist(), a.strides, a.nbytes, a.flags.c_contiguous, 4 in a,"
        "a.flags['F'], np.shape(a), a[0, 0].astype('f4'), a[0, 0].shape, a.view(np.int64),"
        "[(i, x) for i, x in np.ndenumerate(a)], list(np.ndindex(2, 3)), list(a.flat)",
        a=varied((2, 3)),
    )


@sweep
@pytest.mark.parametrize(
    "text",
    [
        "a.fill(k)",
        "a.flat[k], a.flat[1:k], a.flat[[0, k]], len(a.flat), a[0].flat[k], sum(a[0].flat)",
        "a.flat[k] += 1\na.flat[::5] = [1, 2]\na.flat[[0, k]] = 7",
        "a.flat = [1, 2, k]",
        "a.item(0, k), a.item((k, 0)), a[:1, :1].item(), a[0, 0, ...].tolist(), (a > 0).tolist()",
        "a.item()",
        "bool(a[:k, :1] > 0)",
        "x = a[0, 0, ...]\nfloat(x), int(x), complex(x), np.float32(x), np.int32(a), bool(x)",
        "k in a, a[0] in a, k in a[0, 0, ...], [1, 2, 3, 4] in a",
        "x = a[0, 0]\nx.item(), x.sum(), x.ndim, x.size, x.T, x.view('i8'), x.round(), x.copy()",
        "x = np.int8(k)\nx.mean(), x.any(), x.max(), x.reshape(1, 1), x.itemsize, x.tolist()",
        "np.shape(k), np.ndim([[1]]), np.size(a), np.size(a, k), np.isscalar(k), np.isscalar(a)",
        "np.iscomplexobj(a * 1j), np.isrealobj(a), np.iscomplexobj([k])",
        "np.may_share_memory(a[:k], a[1:]), np.may_share_memory(a, a + 1)",
        "np.copyto(a, k)",
        "np.copyto(a, a[0] * 2, where=a > k)\nnp.copyto(a[1:], a[:-1])",
        "np.copyto(a[0], [1, 2, 3, 4])",
        "np.copyto(a.astype(int), a)",
        "z = a + 0j\nz.imag = a[0]\nz.real = k\na.real = 3\nz",
        "a.view(np.uint8), a.view(np.complex128), a.view(), a.view('f4').view(np.int64)",
        "a[:, :k].view(np.complex128)",
        "bits = a.view(np.int64)\nx = a[0, 0]\nbits[0, 0] = k\nx, a[0, 0]",
        "np.frombuffer(a), np.frombuffer(a, np.int32, count=k, offset=8)",
        "sliding_window_view(a, (2, k)), np.lib.stride_tricks.sliding_window_view(a, k, axis=-1)",
        "as_strided(a, (2, 3), a.strides[::-1]), as_strided(a), as_strided(a, (3,), (0,))",
        "list(np.ndindex((k, 2))), list(np.ndindex(k)), list(np.ndindex())",
        "list(np.ndindex(2, 1, 2))",
        "[x * 2 for x in np.nditer(a)], [x.item() for x in np.nditer(a, order='F')]",
        "[x + y for x, y in np.nditer([a, np.ones(4)], order='C')]",
        "[x - y for x, y in np.nditer((a, a.copy()))]",
        "[x + 0 for x, _ in np.nditer((a + 0, a + 1))]",
        "b = np.arange(12)\nb.shape = k, -1\nb",
        "i, j = np.mgrid[0:2, 0:3]\nc = a * 2\ni.shape = j.shape = 6\nc.shape = -1\ni, j, c",
    ],
)
def test_other_forms(text):
    for k in (-1, 0, 1, 2, 12):
        check(text, a=varied((3, 4)), k=k, names=NAMES)


@sweep
@pytest.mark.parametrize("dtype", [np.bool_, np.uint8, np.uint64, np.float16, np.complex64])
def test_dtypes(dtype):
    check(
        "a.tolist(), list(a.flat), a.copy().view(np.uint8), a.fill(1), list(np.ndenumerate(a))",
        a=varied((2, 2), (0, 1), dtype=dtype, special=True),
    )


@pytest.mark.parametrize(
    "text",
    [
        "a.shape = 2, 3",
        "b = np.ones(6)\nc = b\nb.shape = 2, 3\nc",
        "b = np.asarray(a)\nb.shape = 2, 3",
        "b = c = a + 1\nb.shape = 2, 3\nc",
        "b = a + 1\nheld = [b]\nb.shape = 2, 3\nheld",
        "b, c = (a, a)[:]\nb.shape = 2, 3",
        "b = a + 1\nfor n in range(1, 3):\n    b.shape = n, -1",
    ],
)
def test_shape_is_not_assigned_where_another_name_could_see_it(text):
    with pytest.raises(prelit.CompileError, match=r"a\.reshape"):
        check(text, a=sample(6))


@pytest.mark.parametrize("iterator", ["a.flat", "np.ndindex(3)"])
def test_an_iterator_does_not_start_again(iterator):
    with pytest.raises(prelit.CompileError, match="iterator"):
        check(f"each = {iterator}\nlist(each), list(each)", a=sample())


def test_a_view_stays_within_its_array_and_aligned():
    @prelit.function
    def view(a, size, stride):
        return as_strided(a, (size,), (stride,))

    a = sample(4)
    np.testing.assert_array_equal(view(a, 2, 24), a[::3])
    for size, stride in (5, 8), (2, -8), (2**61 + 1, 8):
        with pytest.raises(ValueError, match="beyond the memory"):
            view(a, size, stride)
    with pytest.raises(ValueError, match="aligned"):
        view(a, 2, 3)


def test_nditer_walks_several_arrays_in_numpys_order():
    random, cube = np.random.default_rng(0), np.arange(27).reshape(3, 3, 3)

    def views():
        parts = slice(None), slice(None, None, -1), slice(1)
        chosen = (tuple(parts[n] for n in random.integers(3, size=3)) for _ in range(60))
        return [cube[index].transpose(random.permutation(3)) for index in chosen]

    check("[(x.item(), y.item()) for x, y in np.nditer((a, b))]", a=views(), b=views())
