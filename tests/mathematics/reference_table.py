"""The results that every lane and machine must give for the functions of `math_table`."""

from functools import cache

import numpy as np

from .float_samples import from_c_library
from .math_table import FUNCTIONS
from .real_cases import inputs, special_arguments
from .without_math import evaluate


@cache
def table(dtype):
    """Return x, the exponents, the routines' results and the C library's.

    The arguments are those measured against mpmath, shuffled so that most vectors mix ordinary
    ones with huge or special ones. Their count is odd, which leaves a tail.
    """
    drawn = [np.hstack([inputs(each, dtype), special_arguments(each, dtype)]) for each in FUNCTIONS]
    order = np.random.default_rng(1).permutation(max(each.shape[1] for each in drawn) | 1)
    drawn = [each.take(order, axis=1, mode="wrap") for each in drawn]
    results = (
        np.array([apply(function, *each) for function, each in zip(FUNCTIONS, drawn, strict=True)])
        for apply in (evaluate, from_c_library)
    )
    return np.array([each[0] for each in drawn]), drawn[-1][1], *results
