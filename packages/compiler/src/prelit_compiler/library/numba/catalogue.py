"""Load the dialect. As in the main catalogue, rarer families wait until they are called."""

from __future__ import annotations

import operator
from functools import reduce

import numpy as np

import prelit_compiler.library.numba.arithmetic
import prelit_compiler.library.numba.calls
import prelit_compiler.library.numba.declarations
import prelit_compiler.library.numba.language  # noqa: F401
from prelit_abi.numba import language
from prelit_compiler.frontend import services
from prelit_compiler.frontend.tables import BASE, NUMBA

BASE.defer(f"{__package__}.constructors", services.call_stand_in)
BASE.defer_operand(f"{__package__}.constructors", 0, type, operator.getitem)


BASE.defer(
    f"{__package__}.primitives",
    language.word_at,
    language.array_at,
    language.type_of_call,
    language.reach_of,
)


_BUILT_INS = f"{__package__}.builtin_functions"
NUMBA.defer(
    _BUILT_INS,
    *(getattr, hasattr, hash, reduce, operator.iadd, operator.isub, operator.imul, operator.imod),
    *(operator.itruediv, operator.ifloordiv, operator.ipow, operator.imatmul),
    *(operator.ilshift, operator.irshift, operator.iand, operator.ior, operator.ixor),
)
for _class in (np.generic, np.ndarray):
    NUMBA.defer_operand(_BUILT_INS, 1, _class, operator.is_, operator.is_not)

#: Numba computes these in double precision, and takes even integers to it for the quantiles.
STATISTICS = (
    *(np.var, np.std, np.ndarray.var, np.ndarray.std, np.nanmean, np.nanvar, np.nanstd),
    *(np.median, np.nanmedian, np.ptp, np.histogram, np.trace, np.trapezoid, np.unwrap),
)
QUANTILES = np.quantile, np.nanquantile, np.percentile, np.nanpercentile
NUMBA.defer(
    f"{__package__}.array_functions",
    *(*STATISTICS, *QUANTILES, np.linspace, np.logspace, np.sinc, np.where, np.cross),
    *(np.reshape, np.ndarray.reshape),
    *(np.clip, np.ndarray.clip, np.lib.stride_tricks.sliding_window_view),
)
