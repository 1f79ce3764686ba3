"""`map`, and the copies that the other algorithms make with it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from prelit.algorithms.operands import (
    ARRAYS,
    Place,
    Shape,
    apply_at,
    common_shape,
    identity,
    on_host,
    take,
)
from prelit.algorithms.result_types import result_dtype
from prelit.algorithms.views import Groups, clashes, fewest_groups, flattened, regroup, sizes_of
from prelit.decorators import kernel
from prelit.dispatch.call import MAXIMUM_RANK, own_array
from prelit.tracebacks import hiding_own_frames
from prelit_abi.language import global_index


@kernel
def map_elements(out: Any, function: Any, operands: Any) -> None:
    index = global_index()
    out[index] = apply_at(function, operands, index if isinstance(index, tuple) else (index,))


@hiding_own_frames
def map(f: Callable[..., Any], /, *arrays: Any, out: Any = None) -> Any:
    """Apply `f` to the elements of arrays and numbers, which broadcast as in NumPy.

    The result has the dtype that `f` returns. `out` may overlap the arrays.
    """
    check_function("map", f, arrays)
    if out is not None:
        return _map_to(out, f, arrays)
    place, operands = take("map", arrays)
    if flat := flattened(operands, as_row=False):
        shape, vectors = flat
        out = place.empty(shape, result_dtype(place, f, operands))
        vector = out if len(shape) == 1 else out.reshape(-1)
        map_elements(vector, f, vectors, ndrange=vector.shape, backend=place.backend)
        return out
    shape = common_shape(operands)
    out = _empty_like(place, operands, shape, result_dtype(place, f, operands))
    fill(place, out, f, operands)
    return out if shape else on_host(out)[()]


def check_function(name: str, function: Any, arrays: Sequence[Any]) -> None:
    if not callable(function):
        raise TypeError(f"{name}() takes a function first, not a {type(function).__name__}")
    if not arrays:
        raise TypeError(f"{name}() needs at least one array")


def _map_to(out: Any, function: Any, arrays: Sequence[Any]) -> Any:
    target = out if isinstance(out, ARRAYS) else own_array(out)
    if target is not out and not isinstance(target, np.ndarray):
        raise TypeError("out cannot be another library's array on a GPU; write to it in a kernel")
    if not isinstance(target, ARRAYS):
        raise TypeError(f"out must be an array, not a {type(out).__name__}")
    place, (*operands, target) = take("map", (*arrays, target))
    if (shape := common_shape((target, *operands))) != target.shape:
        raise ValueError(f"out has the shape {target.shape}, but the arrays broadcast to {shape}")
    if isinstance(target, np.ndarray) and not target.flags.writeable:
        raise ValueError("out is read-only")
    if target.dtype.names is None:
        dtype = result_dtype(place, function, operands)
        if dtype != target.dtype and not np.can_cast(dtype, target.dtype, "same_kind"):
            raise TypeError(f"the function returns {dtype}, but out is {target.dtype}; cast in it")
    if not isinstance(out, ARRAYS):
        from prelit.interop.foreign import note_write

        note_write(out)
    apart = [copy(place, each) if clashes(target, each) else each for each in operands]
    fill(place, target, function, apart)
    return out


def _empty_like(place: Place, operands: Sequence[Any], shape: Shape, dtype: Any) -> Any:
    """Keep Fortran order, as NumPy does: reading across it is several times slower."""
    if len(shape) > 1 and shape[0] > 1 and shape[-1] > 1:
        strides = [x.strides for x in operands if isinstance(x, ARRAYS) and x.shape == shape]
        if strides and all(0 < abs(each[0]) < abs(each[-1]) for each in strides):
            return place.empty(shape[::-1], dtype).T
    return place.empty(shape, dtype)


def fill(place: Place, out: Any, function: Any, operands: Sequence[Any]) -> None:
    """`map` without its checks. The operands broadcast to `out`, and do not clash with it."""
    shape = out.shape
    if 0 in shape:
        return
    if flat := flattened((out, *operands), as_row=False):
        _, vectors = flat
        map_elements(vectors[0], function, vectors[1:], ndrange=(out.size,), backend=place.backend)
        return
    layouts = [(x.shape, x.strides) for x in operands if isinstance(x, ARRAYS)]
    groups = fewest_groups(shape, (shape, out.strides), *layouts)
    views = tuple([regroup(each, shape, groups) for each in operands])
    _launch(place, regroup(out, shape, groups), function, views)


def _launch(place: Place, out: Any, function: Any, views: tuple[Any, ...]) -> None:
    if out.ndim <= MAXIMUM_RANK:
        map_elements(out, function, views, ndrange=out.shape, backend=place.backend)
        return
    for i in range(len(out)):
        parts = tuple(each[i, ...] if getattr(each, "ndim", 0) else each for each in views)
        _launch(place, out[i], function, parts)


def copy(place: Place, array: Any, dtype: Any = None) -> Any:
    """A copy in C order, made where the array is."""
    out = place.empty(array.shape, array.dtype if dtype is None else dtype)
    fill(place, out, identity, (array,))
    return out


def arrange(place: Place, operand: Any, whole: Shape, groups: Groups) -> Any:
    """`regroup`, through a copy where the strides allow no view."""
    if (found := regroup(operand, whole, groups)) is not None:
        return found
    singly = tuple((axis,) for group in groups for axis in group if whole[axis] > 1)
    out = place.empty(sizes_of(whole, singly), operand.dtype)
    _launch(place, out, identity, (regroup(operand, whole, singly),))
    return out.reshape(sizes_of(whole, groups))
