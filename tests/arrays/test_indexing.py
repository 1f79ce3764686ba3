"""Subscripts with integer arrays and masks."""

import numpy as np
import pytest

from prelit_test_support.as_numpy import check, sample, varied

ROWS, J = np.array([[0], [-1]]), np.array([2, 0, 2], np.uint8)
INDICES = [
    "j",
    "i, j",
    ":, j",
    "..., j",
    "i, :, j",
    "1, :, j",
    ":, 1, j",
    "None, i, ::-1, None",
    "1:, i, j",
    "i, ..., j, 2",
    "j, j, j",
    "a > 0",
    "a[..., 0] > 0",
    ":, a[0] > 0",
    "a[:, 0, 0] > 0, 1:, 0",
    "..., j < 1",
    "j > 0, :, j[:2]",
]


@pytest.mark.sweep(one_in=2)
@pytest.mark.parametrize("index", INDICES)
def test_reading_and_writing(index):
    arrays = [sample((3, 4, 3), layout=each, seed=1) for each in ("F", "reversed")]
    check(f"b = a[{index}]\na[{index}] = b[..., ::-1] * 2 + 1\nb", a=arrays, i=ROWS, j=J)


def test_numbers_and_updates():
    check("a[j] = 7\na[a < 0] = 0\na[j] += a[j - j]\na[a > 7] *= 2", a=varied(5, dtype=int), j=J)
    check("a[a > 0] = 300", a=sample(3, np.uint8))


def test_every_index_is_checked_before_any_store():
    indices = [np.array(each, int) for each in ([0, 1, 5], [0, -6], [-5, 4], [])]
    check("a[k]", a=sample(5), k=indices)
    check("a[k] = 1", a=sample((5, 2)), k=indices)
    check("a[k, k[1:]]", a=sample((5, 5)), k=indices)
    check(
        "a[m], a[:, m[0]]", a=sample((2, 3)), m=[sample(x, bool) for x in [(2, 3), (2, 2), (0, 3)]]
    )
    check("a[j] = b", a=sample(5), j=J, b=[sample(n) for n in (3, 1, 2)])
    check("a[b]", a=sample(), b=sample())


def test_sides_that_overlap():
    order = np.array([2, 0, 3, 1])
    check("a[:] = a[k]", a=sample(4), k=order)
    check("k[k] = k", k=order)
    check("m[m[::-1]] = False", m=sample(9, bool))


def test_structured_elements():
    check(
        "b = a[j]\na[j[:2]] = a[1]\nb, a[a['x'] > 1]",
        a=np.array([(1, 2), (3, 4), (5, 6)], [("x", "i4"), ("y", "f8")]),
        j=J,
    )


def test_positions_of_what_is_not_zero():
    check(
        "np.nonzero(a), np.argwhere(a > 1), np.flatnonzero(a), np.where(a)",
        a=varied((3, 2, 4), (2, 0, 3)),
    )
    check("a.nonzero()", a=varied(30, 0, special=True))


def test_masks_with_long_stretches():
    masks = [np.arange(1003) % period < 20 for period in (1, 25, 37, 900)] + [np.zeros(1003, bool)]
    masks += [masks[1][::-1], np.r_[True, masks[2]][1:]]
    check("a[m], np.flatnonzero(m)", a=varied(1003), m=masks)


@pytest.mark.parametrize("share", [0, 0.004, 0.5, 1])
def test_long_masks_with_stretches_of_one_value(share):
    mask = np.random.default_rng(0).random((3, 500)) < share
    values = np.arange(mask.sum(), dtype=float)
    text = "a[mask] = values; b[mask] = values[:1]; return a[mask], np.flatnonzero(mask[0, 3:])"
    check(text, a=np.zeros((3, 500)), b=np.zeros((500, 3)).T, mask=mask, values=values)
    check("a[mask] = values", a=np.zeros((3, 500)), mask=mask, values=np.ones(mask.sum() + 2))
