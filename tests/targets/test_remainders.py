"""`fmod` is exact, whether the code computes it or the C library does."""

import math

import numpy as np
import pytest

import prelit
from prelit_cpu import CPUBackend, runnable_machines


@prelit.kernel
def in_lanes(out, x, y):
    i = prelit.global_index()
    out[i] = math.fmod(x[i], y[i])


@prelit.function
def in_order(out, x, y):
    for i in range(len(out)):
        out[i] = math.fmod(x[i], y[i])


def operands(dtype):
    """Near multiples, where a rounded quotient misleads, in runs of one size; then odd values."""
    random, info = np.random.default_rng(0), np.finfo(dtype)
    bits = np.repeat(np.arange(info.nmant + 5), 256)
    y = (random.uniform(-1, 1, len(bits)) * 2.0 ** random.integers(-40, 40, len(bits))).astype(
        dtype
    )
    x = (np.rint(random.uniform(-1, 1, len(bits)) * 2.0**bits) * y).astype(dtype)
    x = np.nextafter(x, x * random.choice(np.array([0, 1, 2], dtype), len(x)))
    odd = np.array(
        [0, info.smallest_subnormal * 7, info.tiny, 1, 3, info.max, np.inf, np.nan], dtype
    )
    odd = np.concatenate([odd, -odd])
    return np.append(x, np.repeat(odd, len(odd))), np.append(y, np.tile(odd, len(odd)))


@pytest.mark.parametrize("machine", runnable_machines()[:3])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_it_has_numpys_bits(dtype, machine):
    (x, y), backend = operands(dtype), CPUBackend(machine)
    first, second = np.empty_like(x), np.empty_like(x)
    in_lanes(first, x, y, ndrange=len(x), backend=backend)
    in_order(second, x, y, backend=backend)
    with np.errstate(invalid="ignore"):
        expected = np.fmod(x, y)
    is_number = ~np.isnan(expected)
    for found in first, second:
        assert np.array_equal(~np.isnan(found), is_number)
        assert found[is_number].tobytes() == expected[is_number].tobytes()


def test_it_runs_in_lanes_with_fused_multiply_add():
    x = np.ones(4)

    def remarks(target):
        return in_lanes.compile(x, x, x, ndrange=4, target=target).remarks

    assert remarks("cpu:x86-64-v3") == []
    assert "library call fmod" in remarks("cpu:x86-64-v2")[0]
