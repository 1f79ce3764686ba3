"""Products of vectors, matrices and stacks of them."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.fusion import fusing
from prelit_compiler.frontend.iteration import items
from prelit_compiler.frontend.tables import intrinsic, routine
from prelit_compiler.ir import opcodes as op
from prelit_compiler.library.arrays.axes import constant_axes, permuted
from prelit_compiler.library.arrays.expressions import require_host
from prelit_compiler.library.arrays.layouts import is_contiguous
from prelit_compiler.library.arrays.options import refuse
from prelit_compiler.library.arrays.ufuncs import as_array_operand, store_result
from prelit_compiler.library.arrays.views import View, shape_of
from prelit_compiler.library.linear_algebra import matrix_matrix, matrix_vector
from prelit_compiler.library.linear_algebra.primitives import (
    computed,
    is_host_code,
    new_result,
    require_fixed_type,
    transposed,
)
from prelit_compiler.types.values import Typed, compound, literal, weak_bool, weak_int

_store: Any = intrinsic(lambda frame, out, result: store_result(frame, out, result))
_is_in_c_order: Any = intrinsic(lambda frame, a: weak_bool(is_contiguous(frame, View.of(a))))


def _working_type(dtype: Any) -> Any:
    return np.dtype(np.float32) if dtype.kind == "f" and dtype.itemsize == 2 else dtype


@fusing
def _product(a: Any, b: Any) -> Any:
    """`a @ b`."""
    dtype = np.result_type(a, b)
    if a.ndim == 0 or b.ndim == 0:
        refuse("a matrix product needs operands with at least one axis; use * for a number")
    if a.shape[-1] != b.shape[0 if b.ndim == 1 else -2]:
        raise ValueError(f"shapes {a.shape} and {b.shape} are not aligned for a product")
    working = _working_type(dtype)
    result = _of_one_type(np.astype(a, working, copy=False), np.astype(b, working, copy=False))
    return np.astype(result, dtype, copy=False)


@fusing
def _of_one_type(a: Any, b: Any) -> Any:
    has_complex_vector = a.dtype.kind == "c" and a.ndim + b.ndim == 3 and is_host_code()
    if has_complex_vector and max(a.size, b.size) > matrix_matrix.SMALL:
        return _as_matrices(a, b)
    if a.ndim == 1 and b.ndim == 1:
        return np.any(a & b) if a.dtype.kind == "b" else np.sum(a * b, None, a.dtype)
    if a.ndim == 2 and b.ndim == 1:
        return _matrix_by_vector(a, computed(b))
    if a.ndim == 1 and b.ndim == 2:
        return _matrix_by_vector(transposed(b), computed(a))
    return _of_arrays(a, b)


def _as_matrices(a: Any, b: Any) -> Any:
    """Complex rows do not run in lanes, so even with a vector they are better in the BLAS."""
    out = _of_arrays(a if a.ndim == 2 else a[None], b if b.ndim == 2 else b[:, None])
    return out[0] if b.ndim == 2 else out[:, 0]


@fusing
def _matrix_by_vector(matrix: Any, vector: Any) -> Any:
    out = new_result(matrix.shape[0], vector.dtype)
    matrix_vector.multiply(out, matrix, vector)
    return out


def _of_arrays(a: Any, b: Any) -> Any:
    if a.ndim == 2 and b.ndim == 2:
        out = new_result((a.shape[0], b.shape[1]), a.dtype)
        matrix_matrix.multiply(out, a, b)
        return out
    _require_host()
    if b.ndim <= 2:  # the whole stack is then one tall matrix
        tall = a.reshape(math.prod(a.shape[:-1]), a.shape[-1])
        return _of_one_type(tall, b).reshape(a.shape[:-1] + b.shape[1:])
    if a.ndim == 1:
        return _of_arrays(a[None], b)[..., 0, :]
    stack = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    out = np.empty((*stack, a.shape[-2], b.shape[-1]), a.dtype)
    a, b = np.broadcast_to(a, stack + a.shape[-2:]), np.broadcast_to(b, stack + b.shape[-2:])
    matrix_matrix.multiply(out, a, b)
    return out


@intrinsic
def _require_host(frame: Frame) -> Typed:
    require_host(frame)
    return literal(None)


@routine(operator.matmul, np.ndarray, object)
@routine(operator.matmul, object, np.ndarray)
@routine(operator.matmul, np.ndarray, np.ndarray)
@routine(np.linalg.matmul)
@fusing
def _operator(a: Any, b: Any, /) -> Any:
    return _product(as_array_operand(a), as_array_operand(b))


@routine(np.matmul)
@fusing
def matmul(a: Any, b: Any, /, out: Any = None) -> Any:
    a, b = as_array_operand(a), as_array_operand(b)
    result = _product(a, b)
    if out is None:
        return result
    core = (1 if a.ndim > 1 else 0) + (1 if b.ndim > 1 else 0)
    if core and out.shape[-core:] != result.shape[-core:]:
        raise ValueError(f"a product of shape {result.shape} does not fit the shape {out.shape}")
    return _store(out, result)


@routine(operator.imatmul, np.ndarray)
def _in_place(a: Any, b: Any, /) -> Any:
    b = as_array_operand(b)
    if b.ndim < 2:
        refuse("`@=` needs a matrix on its right")
    return matmul(a, b, a)


@routine(np.dot)
@routine(np.ndarray.dot)
@fusing
def dot(a: Any, b: Any, out: Any = None) -> Any:
    result = _dot(as_array_operand(a), as_array_operand(b))
    if out is None:
        return result
    if out.dtype != result.dtype or out.shape != result.shape or not _is_in_c_order(out):
        raise ValueError("`out` must have the dtype and the shape of the result, and C's order")
    return _store(out, result)


@fusing
def _dot(a: Any, b: Any) -> Any:
    if a.ndim == 0 or b.ndim == 0:
        return a * b
    if a.ndim == 1 or b.ndim <= 2:
        return _product(a, b)
    return tensordot(a, b, (-1, -2))


@routine(np.vdot)
@fusing
def vdot(a: Any, b: Any, /) -> Any:
    a, b = _flat(a), _flat(b)
    return _product(np.conjugate(a) if a.dtype.kind == "c" else a, b)


@fusing
def _flat(a: Any) -> Any:
    a = as_array_operand(a)
    return a if a.ndim == 1 else np.ravel(a)


@routine(np.inner)
@fusing
def inner(a: Any, b: Any, /) -> Any:
    a, b = as_array_operand(a), as_array_operand(b)
    if a.ndim == 0 or b.ndim <= 1:
        return _dot(a, b)
    return _product(a, b.T) if b.ndim == 2 else tensordot(a, b, (-1, -1))


@routine(np.outer)
@fusing
def outer(a: Any, b: Any, out: Any = None) -> Any:
    return np.multiply(_flat(a)[:, None], _flat(b)[None, :], out=out)


@routine(np.linalg.outer)
@fusing
def _outer_of_vectors(x1: Any, x2: Any, /) -> Any:
    x1, x2 = as_array_operand(x1), as_array_operand(x2)
    if x1.ndim != 1 or x2.ndim != 1:
        refuse("np.linalg.outer takes two vectors")
    return outer(x1, x2)


@intrinsic
def _summed_axes_inside(frame: Frame, a: Typed, b: Typed, axes: Typed) -> Typed:
    """Move the axes that are summed to the end of `a` and the start of `b`, and count them."""
    left, right = len(shape_of(a)), len(shape_of(b))
    if not axes.is_integer():
        given = items(frame, axes)
        if len(given) != 2:
            raise frame.error("`axes` must be a number, or a pair of axes or of tuples of them")
        ours, theirs = (
            constant_axes(frame, x if x.is_integer() else compound("tuple", items(frame, x)), rank)
            for x, rank in zip(given, (left, right), strict=True)
        )
    elif axes.constant is None:
        raise frame.error("`axes` must be a constant", "pass it in prelit.Val()")
    elif not 0 <= axes.constant <= min(left, right):
        raise frame.error(f"these operands do not both have {axes.constant} axes")
    else:
        ours, theirs = list(range(left - axes.constant, left)), list(range(axes.constant))
    if len(ours) != len(theirs):
        raise frame.error("`axes` must name as many axes of each operand")
    a = permuted(a, [*(x for x in range(left) if x not in ours), *ours])
    b = permuted(b, [*theirs, *(x for x in range(right) if x not in theirs)])
    return compound("tuple", [a, b, weak_int(len(ours))])


@routine(np.tensordot)
def tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    a, b, count = _summed_axes_inside(np.asarray(a), np.asarray(b), axes)
    before, summed, after = a.shape[: a.ndim - count], b.shape[:count], b.shape[count:]
    if a.shape[a.ndim - count :] != summed:
        raise ValueError("shape-mismatch for sum")
    m, k, n = math.prod(before), math.prod(summed), math.prod(after)
    return _product(a.reshape(m, k), b.reshape(k, n)).reshape(before + after)


@intrinsic
def _interleaved(frame: Frame, array: Typed, rank: Typed, place: Typed) -> Typed:
    """A view with `rank` pairs of axes. Its own are at that place in the last pairs."""
    view, one, zero = View.of(array), weak_int(1).leaf, weak_int(0).leaf
    shape, strides = [one] * 2 * rank.constant, [zero] * 2 * rank.constant
    start = 2 * (rank.constant - len(view.shape)) + place.constant
    shape[start::2], strides[start::2] = view.shape, view.strides
    return view._replace(shape=shape, strides=strides).as_array()


@intrinsic
def _products_of_pairs(frame: Frame, shape: Typed) -> Typed:
    pairs = zip(shape.members[::2], shape.members[1::2], strict=True)
    return compound("tuple", [frame.apply(operator.mul, *pair) for pair in pairs])


@routine(np.kron)
def kron(a: Any, b: Any) -> Any:
    a, b = np.asarray(a), np.asarray(b)
    if a.ndim == 0 or b.ndim == 0:
        return a * b
    rank = a.ndim if a.ndim > b.ndim else b.ndim
    blocks = _interleaved(a, rank, 0) * _interleaved(b, rank, 1)
    return blocks.reshape(_products_of_pairs(blocks.shape))


@routine(np.cross)
def cross(
    a: Any, b: Any, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: Any = None
) -> Any:
    if axis is not None:
        axisa = axisb = axisc = axis
    a, b = np.moveaxis(np.asarray(a), axisa, -1), np.moveaxis(np.asarray(b), axisb, -1)
    problem = "np.cross takes no vectors of 2 elements; write a[0] * b[1] - a[1] * b[0]"
    require_fixed_type(a.shape[-1] != 2 and b.shape[-1] != 2, problem)
    if a.shape[-1] != 3 or b.shape[-1] != 3:
        raise ValueError("incompatible dimensions for cross product (dimension must be 3)")
    out = new_result((*np.broadcast_shapes(a.shape[:-1], b.shape[:-1]), 3), np.result_type(a, b))
    _cross_into(out, np.broadcast_to(a, out.shape), np.broadcast_to(b, out.shape))
    return out if out.ndim == 1 else np.moveaxis(out, -1, axisc)


def _cross_into(out: Any, a: Any, b: Any) -> None:
    if out.ndim > 1:
        for k in range(len(out)):
            _cross_into(out[k], a[k], b[k])
    else:
        a0, a1, a2, b0, b1, b2 = a[0], a[1], a[2], b[0], b[1], b[2]
        out[0], out[1], out[2] = a1 * b2 - a2 * b1, a2 * b0 - a0 * b2, a0 * b1 - a1 * b0


@intrinsic
def _first_diagonal(frame: Frame, array: Typed) -> Typed:
    """The diagonal of the last two axes."""
    view, ir = View.of(array), frame.ir
    shape = [*view.shape[:-2], ir.binary(op.MINIMUM, *view.shape[-2:])]
    strides = [*view.strides[:-2], ir.binary(op.ADD, *view.strides[-2:])]
    return view._replace(shape=shape, strides=strides).as_array()


@routine(np.trace)
@routine(np.ndarray.trace)
def trace(
    a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None, out: Any = None
) -> Any:
    planes = np.moveaxis(np.asarray(a), (axis1, axis2), (-2, -1))
    return np.sum(_first_diagonal(planes[..., max(-offset, 0) :, max(offset, 0) :]), -1, dtype, out)
