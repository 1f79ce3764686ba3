"""Closeness, equality and other tests of elements."""

from __future__ import annotations

from typing import Any

import numpy as np

from prelit_compiler.frontend.fusion import fusing
from prelit_compiler.frontend.tables import routine
from prelit_compiler.library.arrays.options import is_number, numbers_only, refuse
from prelit_compiler.library.arrays.ufuncs import as_array_operand, map_elements


def _is_close(a: Any, b: Any, rtol: Any, atol: Any, equal_nan: Any) -> Any:
    if np.result_type(b).kind not in "fc":
        b = b * 1.0
    is_near = np.less_equal(abs(a - b), atol + rtol * abs(b)) & np.isfinite(b)
    return is_near | (a == b) | (np.isnan(a) & np.isnan(b) & bool(equal_nan))


@routine(np.isclose)
@fusing
def isclose(a: Any, b: Any, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: bool = False) -> Any:
    return map_elements(_is_close, a, b, rtol, atol, equal_nan)


@fusing
def _holds_everywhere(condition: Any) -> bool:
    return bool(np.all(condition) if isinstance(condition, np.ndarray) else condition)


@routine(np.allclose)
@fusing
def allclose(a: Any, b: Any, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: bool = False) -> Any:
    return _holds_everywhere(isclose(a, b, rtol, atol, equal_nan))


def _is_same(a: Any, b: Any, equal_nan: Any) -> Any:
    return (a == b) | (np.isnan(a) & np.isnan(b) & bool(equal_nan))


@routine(np.array_equal)
@fusing
def array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> bool:
    a1, a2 = as_array_operand(a1), as_array_operand(a2)
    if a1.ndim != a2.ndim or a1.shape != a2.shape:
        return False
    return _holds_everywhere(map_elements(_is_same, a1, a2, equal_nan))


def _broadcast_together(first: Any, second: Any) -> bool:
    if len(first) == 0 or len(second) == 0:
        return True
    fits = first[-1] == second[-1] or first[-1] == 1 or second[-1] == 1
    return bool(fits and _broadcast_together(first[:-1], second[:-1]))


@routine(np.array_equiv)
@fusing
def array_equiv(a1: Any, a2: Any) -> bool:
    a1, a2 = as_array_operand(a1), as_array_operand(a2)
    return _broadcast_together(a1.shape, a2.shape) and _holds_everywhere(a1 == a2)


def _is_complex(x: Any) -> Any:
    return np.imag(x) != 0 if isinstance(x, (complex, np.complexfloating)) else np.False_


@routine(np.iscomplex)
@fusing
def iscomplex(x: Any) -> Any:
    return map_elements(_is_complex, x)


def _is_real(x: Any) -> Any:
    return np.imag(x) == 0


@routine(np.isreal)
@fusing
def isreal(x: Any) -> Any:
    return _is_real(x) if is_number(x) else map_elements(_is_real, x)


def _is_infinity(x: Any, is_negative: bool) -> Any:
    if np.result_type(x).kind == "c":
        refuse("a complex infinity has no sign")
    return np.isinf(x) & (x < 0 if is_negative else x > 0)


@routine(np.isposinf)
@fusing
def isposinf(x: Any, out: Any = None) -> Any:
    return map_elements(_is_infinity, numbers_only(x), False, out=out)


@routine(np.isneginf)
@fusing
def isneginf(x: Any, out: Any = None) -> Any:
    return map_elements(_is_infinity, numbers_only(x), True, out=out)
