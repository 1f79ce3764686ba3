"""Pass between the arrays of `np.linalg` and the stacks of `factorisations`."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.tables import intrinsic
from prelit_compiler.library.arrays.copying import copy_into
from prelit_compiler.library.arrays.expressions import require_host
from prelit_compiler.library.arrays.layouts import view_of
from prelit_compiler.library.arrays.views import element_type
from prelit_compiler.types.arrays import dtype_of
from prelit_compiler.types.values import Typed, static


@intrinsic
def as_matrices(frame: Frame, value: Typed) -> Typed:
    require_host(frame)
    array = view_of(frame, value)
    if len(array.shape) < 2:
        raise frame.error(f"this needs a matrix or a stack of them, not {array.as_array().type}")
    return array.as_array()


def as_squares(value: Any) -> Any:
    a = as_matrices(value)
    if a.shape[-1] != a.shape[-2]:
        raise LinAlgError("Last 2 dimensions of the array must be square")
    return a


@intrinsic
def result_type(frame: Frame, *arrays: Typed) -> Typed:
    dtypes = [dtype_of(element_type(each)) for each in arrays]
    if unfit := [each for each in dtypes if each.kind not in "biufc" or each == np.float16]:
        raise frame.error(f"np.linalg takes no {unfit[0]}", "convert it with .astype()")
    return static(np.result_type(*(x if x.kind in "fc" else np.float64 for x in dtypes)))


@intrinsic
def real_type(frame: Frame, dtype: Typed) -> Typed:
    return static(np.finfo(dtype.object).dtype)


def working_type(dtype: Any) -> Any:
    """As NumPy does, compute in double precision whatever the result has."""
    return np.promote_types(dtype, np.float64)


def _converted(a: Any, dtype: Any) -> Any:
    copy = np.empty(a.shape, dtype)
    copy_into(copy, a)
    return copy


def to_stack(a: Any, dtype: Any) -> Any:
    """A copy, for a result of that dtype."""
    stack = np.empty((math.prod(a.shape[:-2]), a.shape[-1], a.shape[-2]), working_type(dtype))
    copy_into(_unflattened(stack, a), a.mT)
    return stack


def from_stack(stack: Any, model: Any, dtype: Any) -> Any:
    """Matrices in C's order, stacked as those of `model` are."""
    return _converted(_unflattened(stack, model).mT, dtype)


def from_rows(rows: Any, model: Any, dtype: Any) -> Any:
    """The same for a vector or a number of each matrix."""
    result = _unflattened(rows, model)
    return np.astype(result if result.ndim else result[()], dtype, copy=False)


def _unflattened(array: Any, model: Any) -> Any:
    if model.ndim == 2:
        return array[0, ...]
    return array.reshape(model.shape[:-2] + array.shape[1:], copy=False)
