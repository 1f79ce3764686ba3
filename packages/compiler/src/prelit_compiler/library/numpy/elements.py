"""Get an array's elements as Python's numbers, and set them all."""

from __future__ import annotations

from typing import Any

import numpy as np

from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.fusion import force, fusing, is_array
from prelit_compiler.frontend.tables import method, routine
from prelit_compiler.library.arrays.nesting import form_of
from prelit_compiler.library.arrays.views import View, is_text_array, read, write
from prelit_compiler.types.arrays import Array, dtype_of
from prelit_compiler.types.numbers import Number
from prelit_compiler.types.values import NONE, Typed, literal, static

_SAME_KIND, _EVERYWHERE = literal("same_kind"), literal(True)


@routine(np.ndarray.item)
def item(a: Any, /, *index: Any) -> Any:
    if len(index) == 1 and isinstance(index[0], tuple):
        return item(a, *index[0])
    if len(index) == 0 and a.size != 1:
        raise ValueError("can only convert an array of size 1 to a Python scalar")
    if len(index) <= 1:
        return a.flat[index[0] if index else 0].item()
    if len(index) != a.ndim:
        raise ValueError("incorrect number of indices for array")
    return a[index].item()


@routine(np.ndarray.tolist)
def tolist(a: Any, /) -> Any:
    return a.item() if a.ndim == 0 else [each.tolist() for each in a]


@method(np.ndarray.fill)
def _fill(frame: Frame, a: Typed, value: Typed, /) -> Typed:
    if isinstance(value.type, Array) and not value.type.rank:
        value = read(frame, View.of(value))
    if not isinstance(value.type, Number) and (is_array(value) or not is_text_array(a)):
        raise frame.error(f"an array can be filled only with a number, not {value.type}")
    write(frame, View.of(a), value)
    return NONE


@method(np.copyto)
@fusing
def _copyto(
    frame: Frame, dst: Typed, src: Typed, casting: Typed = _SAME_KIND, where: Typed = _EVERYWHERE
) -> Typed:
    dst = force(frame, dst)
    if not isinstance(dst.type, Array):
        raise frame.error(f"`dst` must be an array, not {dst.type}")
    target = dtype_of(dst.type.element)
    is_weak = isinstance(src.type, Number) and src.type.weak
    if is_weak and target.kind in "SU":
        raise frame.error(f"{src.type} cannot be cast to {target}")
    source = (
        np.result_type(src.type.cls(), target) if is_weak else form_of(frame, src).default_dtype
    )
    if not np.can_cast(source, target, casting.object):
        raise frame.error(f"{source} cannot be cast to {target} by the rule {casting.type}")
    if isinstance(src.type, Number):
        src = frame.apply(source.type, src)
    elif not is_array(src):
        src = frame.apply(np.asarray, src)
    src = frame.apply(np.astype, src, static(target), copy=literal(False))
    if where.constant is not True:
        if form_of(frame, where).default_dtype.kind != "b":
            raise frame.error(f"`where` must hold bools, not {where.type}")
        src = frame.apply(np.where, where, src, dst)
    write(frame, View.of(dst), src)
    return NONE
