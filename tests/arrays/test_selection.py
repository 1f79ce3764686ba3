"""Taking and putting chosen elements, compared with NumPy."""

import numpy as np
import pytest

from prelit_test_support.as_numpy import check, sample

INDICES = [np.array(each, int) for each in ([2, 0, -1, 2], [], [1, 99], [-99])]


def test_take():
    check("np.take(a, i), a.take(5), a.take(i, 1)", a=sample((3, 4), layout="F"), i=INDICES)
    for axis in (0, 1, -1, 3):
        check("np.take(a, [[0], [-1]], axis), a.take(1, axis)", a=sample((2, 3, 4)), axis=axis)


def test_put():
    check("np.put(a, i, (7, 8, 9))", a=sample((3, 4), layout="strided"), i=INDICES[:2])
    check("a.put(i, x)", a=sample(5, int), i=INDICES, x=1.5)
    check("a.put(i, x)", a=sample(5, int), i=INDICES[0], x=np.nan)


def test_along_an_axis():
    a, text = (
        sample((3, 4)),
        "b = np.take_along_axis(a, i, axis); np.put_along_axis(a, i, -b, axis)",
    )
    indices = [sample(shape, int) % 3 - 1 for shape in ((3, 4), (1, 1), (2, 2), (3, 0))]
    for axis in (0, 1):
        check(f"{text}; b", a=a, i=[*indices, np.array([[0, 1, 2, 9]])], axis=axis)


def test_select():
    check("np.select([a > 3, a < -3], [a, a * a], 7)", a=sample((3, 4), special=True))


@pytest.mark.sweep(one_in=15)
@pytest.mark.parametrize("dtype", ["int16", "float32", "complex128"])
@pytest.mark.parametrize(
    "text",
    [
        "a.take([-20, 40], mode='wrap'), np.take(a, [-2, 9], 0, mode='clip'), np.take([4, 5], 1)",
        "a.take([1, 0], 1, a[:, :2]); np.put(a, [-30, 30], a[1], mode='clip')",
        "np.compress([0, 1, 1], a, 0), a.compress(a[0] != 0), np.extract(a.real > 0, a)",
        "np.compress(np.ones(99), a)",
        "np.place(a, a.real > 0, [1, 2]); np.putmask(a, a.real < 0, a[0]); np.putmask(a, a, 5)",
        "np.select((a.real > 3, a[0] == 0), (a, 2.5)), np.select([a.real > 0], [1], default=-1)",
        "np.choose([0, 1, 2, 1], a), np.choose([[0], [5]], (a[0], 3), mode='clip')",
        "np.array([1, 0, 0, 1]).choose([a[0], a[1]]), np.choose(1, [3, 4])",
        "np.choose([0, -1, 0, 0], a)",
        "np.take_along_axis(a, np.arange(5), None), np.take_along_axis(a[:1], np.argsort(a), 1)",
    ],
)
def test_other_forms(text, dtype):
    check(text, a=sample((3, 4), dtype, "reversed"))
