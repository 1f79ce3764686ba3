"""`prelit.random` has the distributions that it names, and the CPU draws in lanes."""

import subprocess
import sys

import numpy as np
import pytest

import prelit
from prelit import random

COUNT = 200_000


@prelit.kernel
def draw(fractions, normals, dice, seed):
    i = prelit.global_index()
    fractions[i] = random.uniform(seed, i, fractions.dtype)
    normals[i] = random.normal(seed, (i, 1), normals.dtype)
    dice[i] = random.integers(seed, (i, 2), 1, 7)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_distributions(dtype):
    fractions, normals, dice = np.empty(COUNT, dtype), np.empty(COUNT, dtype), np.empty(COUNT, int)
    draw(fractions, normals, dice, 1, ndrange=COUNT)
    shares = [
        *np.histogram(fractions, 6, (0, 1))[0],
        *np.histogram(normals, [-9, -0.96742, -0.43073, 0, 0.43073, 0.96742, 9])[0],
        *np.bincount(dice - 1),
    ]
    assert sum(shares) == 3 * COUNT
    np.testing.assert_allclose(shares, [COUNT / 6] * 18, atol=4 * (COUNT * 5 / 36) ** 0.5)
    assert abs(np.corrcoef([fractions, normals, dice]) - np.eye(3)).max() < 4 / COUNT**0.5


@pytest.mark.parametrize("bounds", [(0, 1), (-7, 9), (5, 3 << 61), (-(2**63), 2**63 - 1)])
def test_integers_scale_the_whole_block(bounds):
    low, high = bounds
    for counter in range(50):
        a, b, c, d = map(int, random.bits(9, counter))
        block = (b << 32 | a) << 64 | d << 32 | c
        assert random.integers(9, counter, low, high) == low + (block * (high - low) >> 128)


def test_any_class_of_integer_gives_the_same_block():
    blocks = prelit.function(lambda n: random.bits(n, (n, n)))
    for n in (-2, np.int8(-2), np.int64(-2), np.uint64(2**64 - 2)):
        assert blocks(n) == blocks.function(n) == random.bits(2**64 - 2, (-2, -2))


@pytest.mark.parametrize(
    ("wrong", "error"),
    [
        (lambda: random.integers(0, 0, 3, 3), ValueError),
        (lambda: random.integers(0, 0, 0, 3.5), TypeError),
        (lambda: random.uniform(0, 0, np.float16), TypeError),
        (lambda: random.uniform(0.5, 0), TypeError),
    ],
)
def test_wrong_arguments_raise(wrong, error):
    with pytest.raises(error):
        wrong()
    with pytest.raises((error, prelit.CompileError)):
        prelit.function(wrong)()


def test_it_is_imported_on_first_use():
    program = "import prelit, sys; print('prelit.random' in sys.modules, prelit.random.__name__)"
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert output.split() == ["False", "prelit.random"]


def test_nothing_runs_lane_by_lane():
    reals, dice = np.empty(8, np.float32), np.empty(8, int)
    assert draw.compile(reals, reals.copy(), dice, 1, ndrange=8).remarks == []
