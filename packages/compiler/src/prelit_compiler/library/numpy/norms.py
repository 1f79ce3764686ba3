"""Norms and condition numbers. Those that need singular values or an inverse need SciPy."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from prelit_compiler.frontend.fusion import fusing
from prelit_compiler.frontend.tables import routine
from prelit_compiler.library.arrays.options import refuse
from prelit_compiler.library.arrays.ufuncs import as_array_operand
from prelit_compiler.library.linear_algebra.stacks import (
    as_matrices,
    as_squares,
    real_type,
    result_type,
    working_type,
)
from prelit_compiler.library.numpy.linalg import inverse_or_nan


@routine(np.linalg.norm)
@fusing
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    x = as_array_operand(x)
    if x.dtype.kind != "f" and x.dtype.kind != "c":
        x = x.astype(np.float64)
    if axis is None and ord is None:
        return _euclidean(x, None, keepdims)
    count = x.ndim if axis is None else len(axis) if isinstance(axis, tuple) else 1
    if count == 1:
        return _of_vectors(x, ord, axis, keepdims)
    if count != 2:
        refuse("a norm is taken over one axis or two")
    axes = (0, 1) if axis is None else axis
    result = _of_matrices(np.moveaxis(x, axes, (-2, -1)), ord)
    return np.expand_dims(result, axes) if keepdims else result


def _squared_size(z: Any) -> Any:
    return z.real * z.real + z.imag * z.imag


@fusing
def _euclidean(x: Any, axis: Any, keepdims: bool) -> Any:
    squares = _squared_size(x) if x.dtype.kind == "c" else np.square(x)
    return np.sqrt(np.sum(squares, axis, keepdims=keepdims))


@fusing
def _of_vectors(x: Any, ord: Any, axis: Any, keepdims: bool) -> Any:
    if isinstance(ord, str):
        refuse("the order of a vector's norm must be a number")
    if ord is None or ord == 2:
        return _euclidean(x, axis, keepdims)
    sizes = np.abs(x)
    if ord == np.inf:
        return np.max(sizes, axis, None, keepdims, 0)
    if ord == -np.inf:
        return np.min(sizes, axis, None, keepdims)
    if ord == 0:
        return np.sum(x != 0, axis, sizes.dtype, None, keepdims)
    if ord == 1:
        return np.sum(sizes, axis, None, None, keepdims)
    power = sizes.dtype.type(ord)
    return np.sum(sizes**power, axis, None, None, keepdims) ** np.reciprocal(power)


def _of_matrices(x: Any, ord: Any) -> Any:
    if ord is None or ord == "fro" or ord == "f":
        return _euclidean(x, (-2, -1), False)
    if isinstance(ord, str):
        if ord != "nuc":
            raise ValueError("Invalid norm order for matrices.")
        return np.sum(np.linalg.svdvals(x), -1)
    if ord == 2 or ord == -2:
        values = np.linalg.svdvals(x)
    elif ord == 1 or ord == -1:
        values = np.sum(np.abs(x), -2)
    elif ord == np.inf or ord == -np.inf:
        values = np.sum(np.abs(x), -1)
    else:
        raise ValueError("Invalid norm order for matrices.")
    return np.max(values, -1, initial=0) if ord > 0 else np.min(values, -1)


@routine(np.linalg.matrix_norm)
def matrix_norm(x: Any, /, *, keepdims: bool = False, ord: Any = "fro") -> Any:
    return norm(x, ord, (-2, -1), keepdims)


@routine(np.linalg.cond)
def cond(x: Any, p: Any = None) -> Any:
    x = as_matrices(x)
    if x.shape[-1] * x.shape[-2] == 0:
        raise LinAlgError("cond is not defined on empty arrays")
    if p is None or p == 2 or p == -2:
        s = np.linalg.svdvals(x)
        ratio = s[..., -1] / s[..., 0] if p is not None and p == -2 else s[..., 0] / s[..., -1]
    else:
        inverse, _ = inverse_or_nan(as_squares(x), working_type(result_type(x)))
        product = norm(x, p, (-2, -1)) * norm(inverse, p, (-2, -1))
        ratio = np.astype(product, real_type(result_type(x)))
    # A NaN that the matrix did not bring shows that it is singular.
    return np.where(np.isnan(ratio) & ~np.isnan(x).any((-2, -1)), np.inf, ratio)
