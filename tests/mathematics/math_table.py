"""The commonest mathematical functions in one kernel, a row for each. It runs under qemu too."""

import math

import numpy as np

import prelit

UNARY = (math.exp, math.log, math.sin, math.cos, math.tanh, math.erf)
FUNCTIONS = (*UNARY, math.pow)


def fill_column(out, x, exponents, i):
    for row, function in enumerate(UNARY):
        out[row, i] = function(x[row, i])
    out[-1, i] = x[-1, i] ** exponents[i]


@prelit.kernel
def tabulate(out, x, exponents):
    fill_column(out, x, exponents, prelit.global_index())


def assert_same_bits(actual, expected):
    """Any NaN will do for another."""
    np.testing.assert_array_equal(actual, expected)
    np.testing.assert_array_equal(*(np.signbit(x[expected == 0]) for x in (actual, expected)))
