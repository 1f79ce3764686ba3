"""Other functions of each element."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from prelit_compiler.frontend.fusion import fusing
from prelit_compiler.frontend.tables import routine
from prelit_compiler.library.arrays.conversion import as_type
from prelit_compiler.library.arrays.options import is_number, is_surely, refuse, will_change
from prelit_compiler.library.arrays.ufuncs import as_array_operand, map_elements
from prelit_compiler.library.scalars.primitives import from_parts

#: From here on, the asymptotic series of I0 reaches full precision before it diverges.
_LARGE_FOR_I0 = 20.0


def _inexact(x: Any) -> Any:
    return as_type(x, np.result_type(np.result_type(x), 1.0))


def _sinc(x: Any) -> Any:
    angle = math.pi * _inexact(x)
    return np.sin(angle) / angle if angle != 0 else angle.dtype.type(1)


@routine(np.sinc)
@fusing
def sinc(x: Any) -> Any:
    return map_elements(_sinc, x)


def _angle(z: Any, deg: Any) -> Any:
    z = as_type(z, np.result_type(z))
    radians = np.arctan2(z.imag, z.real) if z.dtype.kind == "c" else np.arctan2(0, z)
    return radians * (180 / math.pi) if deg else radians


@routine(np.angle)
@fusing
def angle(z: Any, deg: bool = False) -> Any:
    return map_elements(_angle, z, deg)


def _i0(x: Any) -> Any:
    """Sum the power series, or the asymptotic one. All their terms are positive."""
    x = _inexact(x)
    if x.dtype.kind == "c":
        refuse("np.i0 takes no complex numbers")
    size, term, total, k = abs(float(x)), 1.0, 1.0, 0.0
    while term > total * 1e-17:
        k += 1
        term *= (size / (2 * k)) ** 2 if size < _LARGE_FOR_I0 else (k - 0.5) ** 2 / (2 * k * size)
        total += term
    if size >= _LARGE_FOR_I0:
        total *= np.exp(size) / np.sqrt(2 * math.pi * size)
    return x.dtype.type(total)


@routine(np.i0)
@fusing
def i0(x: Any) -> Any:
    """Unlike a ufunc, it gives an array without axes for a number."""
    return as_array_operand(map_elements(_i0, x))


@routine(np.fix)
@fusing
def fix(x: Any, out: Any = None) -> Any:
    return np.trunc(x) if out is None else np.trunc(x, out=out)


def _finite(x: Any, nan: Any, posinf: Any, neginf: Any) -> Any:
    x = as_type(x, np.result_type(x))
    if x.dtype.kind == "c":
        return from_parts(
            _finite_part(x.real, nan, posinf, neginf), _finite_part(x.imag, nan, posinf, neginf)
        )
    return _finite_part(x, nan, posinf, neginf) if x.dtype.kind == "f" else x


def _finite_part(x: Any, nan: Any, posinf: Any, neginf: Any) -> Any:
    high = np.finfo(x.dtype).max if posinf is None else as_type(posinf, x.dtype)
    low = np.finfo(x.dtype).min if neginf is None else as_type(neginf, x.dtype)
    bounded = high if x == math.inf else low if x == -math.inf else x
    return bounded if x == x else as_type(nan, x.dtype)


@routine(np.nan_to_num)
@fusing
def nan_to_num(
    x: Any, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None
) -> Any:
    if is_number(x) or is_surely(copy):
        return map_elements(_finite, x, nan, posinf, neginf)
    return _replace_in_place(x, copy, nan, posinf, neginf)


def _replace_in_place(x: Any, copy: bool, nan: Any, posinf: Any, neginf: Any) -> Any:
    x = np.copy(x) if copy else np.asarray(x)
    will_change(x)
    x[...] = map_elements(_finite, x, nan, posinf, neginf)
    return x[()]
