"""Differences, gradients and integrals of samples."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from prelit_compiler.frontend.tables import routine
from prelit_compiler.library.arrays.axes import with_axis_last
from prelit_compiler.library.arrays.options import is_number, numbers_only, refuse


def _steps(a: Any, axis: Any) -> Any:
    lines = with_axis_last(a, axis)
    later, earlier = np.moveaxis(lines[..., 1:], -1, axis), np.moveaxis(lines[..., :-1], -1, axis)
    return later != earlier if a.dtype.kind == "b" else later - earlier


def _as_end(value: Any, a: Any, axis: Any) -> Any:
    value = np.asarray(value)
    if value.ndim:
        return value
    return np.moveaxis(np.broadcast_to(value, (*with_axis_last(a, axis).shape[:-1], 1)), -1, axis)


@routine(np.diff)
def diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Any:
    a = np.asarray(a)
    if a.ndim == 0:
        refuse("np.diff needs an array with at least one axis")
    if n < 0:
        raise ValueError(f"order must be non-negative but got {n}")
    result = a if prepend is None else np.concatenate((_as_end(prepend, a, axis), a), axis)
    if append is not None:
        result = np.concatenate((result, _as_end(append, a, axis)), axis)
    if n == 0:
        if a.dtype != result.dtype:
            raise ValueError("if `n` may be 0, `prepend` and `append` must fit the array's dtype")
        return a
    result = _steps(result, axis)
    for _ in range(1, n):
        result = _steps(result, axis)
    return result


def _as_addition(value: Any, dtype: Any) -> Any:
    if value is None:
        return np.empty(0, dtype)
    if not np.can_cast(np.asarray(value).dtype, dtype, "same_kind"):
        refuse("`to_begin` and `to_end` must have the kind of dtype that the array has")
    return np.asarray(np.ravel(value), dtype)


@routine(np.ediff1d)
def ediff1d(ary: Any, to_end: Any = None, to_begin: Any = None) -> Any:
    flat = np.ravel(ary)
    steps = flat[1:] - flat[:-1]
    if to_begin is None and to_end is None:
        return steps
    first, last = _as_addition(to_begin, flat.dtype), _as_addition(to_end, flat.dtype)
    return np.concatenate((first, steps, last))


@routine(np.gradient)
def gradient(f: Any, *varargs: Any, axis: Any = None, edge_order: int = 1) -> Any:
    f = numbers_only(np.asarray(f))
    values = f if f.dtype.kind in "fcb" else f.astype(np.float64)
    axes = _first_axes(f.shape) if axis is None else (axis,) if is_number(axis) else axis
    is_shared = len(varargs) == 1 and np.ndim(varargs[0]) == 0
    if len(varargs) not in (0, len(axes)) and not is_shared:
        refuse("np.gradient takes one spacing, or one for each axis")
    if edge_order > 2:
        raise ValueError("'edge_order' greater than 2 not supported")
    slopes = _gradients(values, axes, varargs if len(varargs) else (1.0,), edge_order)
    return slopes[0] if len(slopes) == 1 else slopes


def _first_axes(shape: Any) -> Any:
    return (*_first_axes(shape[:-1]), len(shape) - 1) if len(shape) else ()


def _gradients(f: Any, axes: Any, spacings: Any, edge_order: int) -> Any:
    if len(axes) == 0:
        return ()
    for other in axes[1:]:
        if (other - axes[0]) % f.ndim == 0:
            raise ValueError("repeated axis")
    result = np.empty_like(f)
    lines, slopes = with_axis_last(f, axes[0]), with_axis_last(result, axes[0])
    if lines.shape[-1] < max(edge_order, 1) + 1:
        raise ValueError("a gradient needs at least (edge_order + 1) elements along its axis")
    if np.ndim(spacings[0]) == 0:
        _even_slopes(lines, slopes, spacings[0], edge_order)
    else:
        _uneven_slopes(lines, slopes, np.asarray(spacings[0]), edge_order)
    rest = spacings[1:] if len(spacings) > 1 else spacings
    return (result, *_gradients(f, axes[1:], rest, edge_order))


def _even_slopes(f: Any, slopes: Any, step: Any, edge_order: int) -> None:
    slopes[..., 1:-1] = (f[..., 2:] - f[..., :-2]) / (2.0 * step)
    _slope_at_start(f, slopes, step, step, edge_order)
    _slope_at_start(f[..., ::-1], slopes[..., ::-1], -1.0 * step, -1.0 * step, edge_order)


def _uneven_slopes(f: Any, slopes: Any, x: Any, edge_order: int) -> None:
    """Each is that of the parabola through three points."""
    if x.ndim != 1:
        refuse("distances must be either scalars or 1d")
    if len(x) != f.shape[-1]:
        raise ValueError("when 1d, distances must match the length of the corresponding dimension")
    steps = diff(np.asarray(x, np.result_type(x, 1.0)))
    back, ahead = steps[:-1], steps[1:]
    behind, beyond = f[..., 1:-1] - f[..., :-2], f[..., 2:] - f[..., 1:-1]
    slopes[..., 1:-1] = (behind * (ahead / back) + beyond * (back / ahead)) / (back + ahead)
    second = min(1, len(steps) - 1)
    _slope_at_start(f, slopes, steps[0], steps[second], edge_order)
    _slope_at_start(f[..., ::-1], slopes[..., ::-1], -steps[-1], -steps[-1 - second], edge_order)


def _slope_at_start(f: Any, slopes: Any, first: Any, second: Any, edge_order: int) -> None:
    slopes[..., 0] = (f[..., 1] - f[..., 0]) / first
    if edge_order != 1:
        bend = (f[..., 2] - f[..., 1]) / second - slopes[..., 0]
        slopes[..., 0] = slopes[..., 0] - bend * (first / (first + second))


@routine(np.trapezoid)
def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> Any:
    lines = with_axis_last(np.asarray(y), axis)
    if x is None:
        widths = dx
    else:
        x = np.asarray(x)
        widths = diff(x) if x.ndim == 1 else with_axis_last(diff(x, 1, axis), axis)
    return np.sum(widths * (lines[..., 1:] + lines[..., :-1]) / 2.0, -1)


@routine(np.unwrap)
def unwrap(p: Any, discont: Any = None, axis: int = -1, *, period: Any = 2 * math.pi) -> Any:
    p = np.asarray(p)
    result = np.array(p, np.result_type(p, period))
    lines = with_axis_last(result, axis)
    steps = with_axis_last(diff(p, 1, axis), axis)
    half = period // 2 if result.dtype.kind in "iu" else period / 2
    wrapped = np.mod(steps + half, period) - half
    if result.dtype.kind not in "iu" or period % 2 == 0:  # a step of half a period keeps its sign
        wrapped[...] = np.where((wrapped == -half) & (steps > 0), half, wrapped)
    is_small = np.abs(steps) < (period / 2 if discont is None else discont)
    lines[..., 1:] = lines[..., 1:] + np.cumsum(np.where(is_small, 0, wrapped - steps), -1)
    return result


if "trapz" in vars(np):  # until NumPy 2.4
    routine(vars(np)["trapz"])(trapezoid)
