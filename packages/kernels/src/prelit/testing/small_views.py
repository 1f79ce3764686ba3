"""Arithmetic on rows and other small views."""

import numpy as np
import pytest

from prelit import global_index, kernel, private_array
from prelit.testing.group import ITEMS, Group, assert_values, sample


@kernel
def _step(x, v, dt):
    i = global_index()
    v[i] *= 2
    x[i] += dt * v[i]


@kernel
def _differences(out, x):
    i = global_index()
    total = private_array(x.shape[1], x.dtype)
    for j in range(3):
        d = x[i] - x[j]
        d[0] = 1
        total += np.where(d > 0, d * d, -d)
    out[i] = total


@kernel
def _copy_cells(g, f, weights):
    i, j = global_index()
    g[i, j, :] = f[j, i, :]
    g[i, j, 1:] -= weights[1:] * f[j, i, :1]


@kernel
def _scatter(totals, bins, x):
    i = global_index()
    totals[bins[i]] += x[i]


@kernel
def _shift(x, distance):
    i = global_index()
    x[distance : distance + 2, i] = x[:2, i] + 1


class SmallViews(Group):
    @pytest.mark.parametrize("order", ["C", "F"])
    def test_views_are_updated_in_place(self, order):
        x, v = (np.asarray(sample(np.float32, (ITEMS, 3), n), order=order) for n in (0, 1))
        expected = x + v
        self.launch(_step, x, v, 0.5)
        assert_values(x, expected)

    def test_views_give_named_results(self):
        x = sample(np.int32, (ITEMS, 4))
        out, d = self.zeros(x.shape, np.int32), x[:, None] - x[:3]
        self.launch(_differences, out, self.upload(x))
        d[..., 0] = 1
        assert_values(out, np.where(d > 0, d * d, -d).sum(axis=1))

    def test_views_are_reduced(self):
        def reduced(i, x):
            d = x[i] - x[0]
            return (d * d).sum(), np.max(x[i]), abs(d).min(), (d > 0).any(), x[i, :2].mean()

        self.check(reduced, sample(np.float32, (ITEMS, 3)), dtype=np.float32)

    def test_views_are_multiplied(self):
        def products(i, x, m):
            turned, normal, square = m[i] @ x[i], np.cross(x[i], x[0]), m[i] @ m[0]
            dots = np.dot(x[i], x[0]), (x[i] - x[0]) @ turned, (x[i] @ m[i]).dot(normal)
            return (*dots, square[1, 2])

        x, m = sample(np.int32, (ITEMS, 3)) % 8, sample(np.int32, (ITEMS, 3, 3), 1) % 8
        self.check(products, x.astype(np.float32), m.astype(np.float32), dtype=np.float32)

    def test_views_have_norms(self):
        def norms(i, x):
            return (
                np.linalg.norm(x[i] - x[0]),
                np.linalg.norm(x[i], 1),
                np.linalg.norm(x[i], np.inf),
            )

        # Each difference is a multiple of (3, 4, 12), whose length is exact.
        x = np.outer(np.arange(ITEMS) % 8, [3, -4, 12]).astype(np.float32)
        self.check(norms, x, dtype=np.float32)

    def test_views_are_copied_and_broadcast(self):
        f, weights = sample(np.float32, (5, 7, 3)), sample(np.float32, 3)
        g, expected = self.zeros((7, 5, 3), np.float32), f.transpose(1, 0, 2).copy()
        self.launch(_copy_cells, g, self.upload(f), self.upload(weights), ndrange=(7, 5))
        expected[..., 1:] -= weights[1:] * expected[..., :1]
        assert_values(g, expected)

    def test_views_that_items_share_lose_no_update(self):
        bins, x = sample(np.uint8) % 4, sample(np.int32, (ITEMS, 3))
        totals, expected = self.zeros((4, 3), np.int32), np.zeros((4, 3), np.int32)
        self.launch(_scatter, totals, self.upload(bins), self.upload(x))
        np.add.at(expected, bins, x)
        assert_values(totals, expected)

    def test_views_of_different_shapes_raise_before_any_store(self):
        totals = self.zeros((4, 3), np.int32)
        with pytest.raises(ValueError, match="broadcast"):
            self.launch(_scatter, totals, self.zeros(ITEMS), self.upload(sample(shape=(ITEMS, 2))))
        assert_values(totals, np.zeros((4, 3)))

    def test_views_that_overlap_raise(self):
        x = sample(np.int32, (4, ITEMS))
        moved = self.upload(x.copy())
        self.launch(_shift, moved, 2)
        assert_values(moved, np.concatenate([x[:2], x[:2] + 1]))
        if self.device.name != "interpreter":  # which has NumPy's answer
            with pytest.raises(ValueError, match="must not overlap"):
                self.launch(_shift, moved, 1)
