"""Ufuncs and operators on arrays, with `out=` and in place."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from prelit_compiler.frontend import services
from prelit_compiler.frontend.conversions import promote
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.fusion import UFUNCS, force, fusing, is_array, is_array_like
from prelit_compiler.frontend.instances import IS_HOST_CODE
from prelit_compiler.frontend.tables import intrinsic, method, no_method
from prelit_compiler.frontend.updates import note_change
from prelit_compiler.library.arrays import small_views
from prelit_compiler.library.arrays.conversion import as_type
from prelit_compiler.library.arrays.expressions import any_element, elementwise
from prelit_compiler.library.arrays.loops import assign
from prelit_compiler.library.arrays.views import View, element_type, is_text_array, shape_of, write
from prelit_compiler.library.scalars import complex_routines
from prelit_compiler.library.scalars.dtypes import as_dtype
from prelit_compiler.library.scalars.promotion import resolve
from prelit_compiler.types.arrays import Array, dtype_of
from prelit_compiler.types.numbers import INT, Number, Time, as_plain
from prelit_compiler.types.values import NONE, Typed, compound, literal, static

_COMPARISONS = np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal
#: NumPy's `**` takes these short cuts on floats, and they round otherwise than `pow` may.
_POWERS = {2: np.square, 0.5: np.sqrt, -1: np.reciprocal, 1: np.positive}
_SAME_KIND, _EVERYWHERE = literal("same_kind"), literal(True)


def as_operand(frame: Frame, value: Typed) -> Typed:
    """A list or a tuple becomes an array. A number that has met a Python int is NumPy's here."""
    if isinstance(value.type, Number):
        return Typed(as_plain(value.type), value.leaves)
    is_sequence = is_array_like(value) and not is_array(value)
    return frame.apply(np.asarray, value) if is_sequence else value


@intrinsic
@fusing
def as_array_operand(frame: Frame, value: Typed) -> Typed:
    """The same for routines, which get a number as an array without axes."""
    return value if is_array(value) else frame.apply(np.asarray, value)


@intrinsic
@fusing
def map_elements(frame: Frame, function: Typed, *operands: Typed, out: Typed = NONE) -> Typed:
    """Let a routine apply a function of numbers as if it were a ufunc."""
    result = elementwise(frame, function.object, *(as_operand(frame, each) for each in operands))
    return result if out.object is None else store_result(frame, force(frame, out), result)


def as_type_lazily(frame: Frame, value: Typed, dtype: np.dtype[Any]) -> Typed:
    if is_array(value) and dtype_of(element_type(value)) == dtype:
        return value
    return elementwise(frame, as_type, value, static(dtype))


@method(services.elementwise)
@fusing
def _call(
    frame: Frame,
    function: Typed,
    /,
    *arguments: Typed,
    out: Typed = NONE,
    where: Typed = _EVERYWHERE,
    dtype: Typed = NONE,
    casting: Typed = _SAME_KIND,
) -> Typed:
    ufunc = UFUNCS.get(function.object, function.object)
    inputs = [as_operand(frame, each) for each in arguments[: ufunc.nin]]
    given = out.members if out.kind == "tuple" else [] if out.object is None else [out]
    outputs = [force(frame, each) for each in (*arguments[ufunc.nin :], *given)]
    if len(inputs) < ufunc.nin or len(outputs) not in (0, ufunc.nout):
        raise frame.error(f"np.{ufunc.__name__} takes {ufunc.nin} operands and {ufunc.nout} `out`")
    if ufunc in _COMPARISONS and any(map(is_text_array, inputs)):
        if outputs or where.constant is not True or dtype.object is not None:
            raise frame.error("a comparison of strings takes no `out`, `where` or `dtype`")
        return frame.apply(services.compare_texts, static(ufunc), *inputs)
    if not all(isinstance(any_element(each).type, Number) for each in inputs):
        raise no_method(frame, function.object, inputs)
    if is_array(where) and any_element(where).kind != "b":
        raise frame.error(f"`where` must hold bools, not {element_type(where)}", "write `!= 0`")
    has_times = any(isinstance(any_element(each).type, Time) for each in inputs)
    if frame.dialect.is_numba and dtype.object is None and not has_times:
        inputs = _as_numba_casts(frame, ufunc, inputs)
    if dtype.object is not None or casting.type != _SAME_KIND.type:
        inputs = _cast_inputs(frame, ufunc, inputs, dtype, casting)
    may_raise = _may_raise(ufunc, inputs)
    if may_raise and where.constant is not True:
        inputs[1] = _zero_unless(frame, where, inputs[1], inputs[0])
    results = _results(frame, function.object, ufunc, inputs)
    # Storing one result may change the operands of the next, and an error must not come late.
    if len(results) > 1 or (may_raise and frame.setting(IS_HOST_CODE)):
        results = [force(frame, each) for each in results]
    for position, target in enumerate(outputs or [NONE] * ufunc.nout):
        result = results[position]
        if target.object is not None:
            results[position] = store_result(frame, target, result, where, casting)
        elif where.constant is not True:  # it broadcasts too, and NumPy leaves the rest unset
            zero = literal(dtype_of(element_type(result)).type(0))
            result = frame.apply(np.where, as_operand(frame, where), result, zero)
            results[position] = force(frame, result) if ufunc.nout > 1 else result
    return results[0] if len(results) == 1 else compound("tuple", results)


def _as_numba_casts(frame: Frame, ufunc: np.ufunc, inputs: Sequence[Typed]) -> list[Typed]:
    from prelit_abi.numba.casts import loop_dtypes  # few compiles need it

    dtypes = loop_dtypes(ufunc, [dtype_of(element_type(each)) for each in inputs])
    return [as_type_lazily(frame, *pair) for pair in zip(inputs, dtypes, strict=True)]


def _may_raise(ufunc: np.ufunc, inputs: Sequence[Typed]) -> bool:
    """Of all ufuncs, only the power of integers refuses some elements: negative exponents."""
    if ufunc is not np.power:
        return False
    base, exponent = map(any_element, inputs)
    constant = inputs[1].constant
    return base.kind in "biu" and exponent.kind == "i" and (constant is None or constant < 0)


def _zero_unless(frame: Frame, where: Typed, exponent: Typed, base: Typed) -> Typed:
    """An exponent that `where` leaves out must not raise."""
    if not is_array(exponent):
        number = resolve(frame, np.power, np.power, [any_element(base), exponent])[1]
        exponent = promote(frame, exponent, number)
    return frame.apply(np.where, as_operand(frame, where), exponent, literal(0))


def _cast_inputs(
    frame: Frame, ufunc: np.ufunc, inputs: Sequence[Typed], dtype: Typed, casting: Typed
) -> list[Typed]:
    numbers = [element_type(each) for each in inputs]
    given = [
        x.cls if isinstance(x, Number) and x.weak and x.kind != "b" else dtype_of(x)
        for x in numbers
    ]
    wanted = None if dtype.object is None else as_dtype(frame, dtype)
    signature = (*[None] * ufunc.nin, *[wanted] * ufunc.nout)
    try:
        dtypes = ufunc.resolve_dtypes(
            (*given, *[None] * ufunc.nout), signature=signature, casting=casting.object
        )
    except (TypeError, ValueError) as error:
        raise frame.error(str(error)) from None
    return [
        as_type_lazily(frame, value, each) if is_array(value) else frame.apply(each.type, value)
        for value, each in zip(inputs, dtypes, strict=False)
    ]


def _results(frame: Frame, function: Any, ufunc: np.ufunc, inputs: Sequence[Typed]) -> list[Typed]:
    if ufunc in _COMPARISONS:  # these are exact even for a Python int that the dtype cannot hold
        return [elementwise(frame, ufunc, *inputs)]
    types = resolve(frame, function, ufunc, list(map(any_element, inputs)))
    if ufunc is np.absolute and types[0].kind == "c":
        return [elementwise(frame, complex_routines.quick_absolute, *inputs)]
    if function is operator.pow and inputs[1].type is INT and inputs[1].constant == 2:
        return [elementwise(frame, np.square, inputs[0])]  # which makes int8 of bools, not int64
    if ufunc is np.power and (shorter := _short_power(function, types[0], inputs[1])):
        return [elementwise(frame, shorter, as_type_lazily(frame, inputs[0], types[0].dtype))]
    # A Python int that does not fit raises before the loop, and even if that is empty.
    inputs = [
        each if is_array(each) else promote(frame, each, number)
        for each, number in zip(inputs, types, strict=False)
    ]
    if ufunc.nout == 1:
        return [elementwise(frame, ufunc, *inputs)]
    return [elementwise(frame, each, static(ufunc), *inputs) for each in (_first, _second)]


def _short_power(function: Any, number: Number, exponent: Typed) -> np.ufunc | None:
    is_exact = exponent.constant == 2 or (number.kind == "f" and function is operator.pow)
    return _POWERS.get(exponent.constant) if is_exact else None


def _first(ufunc: Any, *operands: Any) -> Any:
    return ufunc(*operands)[0]


def _second(ufunc: Any, *operands: Any) -> Any:
    return ufunc(*operands)[1]


def store_result(
    frame: Frame,
    out: Typed,
    result: Typed,
    where: Typed = _EVERYWHERE,
    casting: Typed = _SAME_KIND,
) -> Typed:
    """Do what `out=` asks, and return that array."""
    _require_storable(frame, out, result, casting)
    target = dtype_of(element_type(out))
    if where.constant is not True:
        converted = as_type_lazily(frame, result, target)
        result = frame.apply(np.where, as_operand(frame, where), converted, out)
    note_change(frame, out)
    if is_array(result):
        assign(frame, out, result)
    else:
        write(frame, View.of(out), frame.apply(as_type, result, static(target)))
    return out


def _require_storable(frame: Frame, out: Typed, result: Typed, casting: Typed) -> None:
    if not isinstance(out.type, Array):
        raise frame.error(f"`out` must be an array, not {out.type}")
    source, target = dtype_of(element_type(result)), dtype_of(out.type.element)
    if not np.can_cast(source, target, casting.object):
        problem = (
            f"a result of dtype {source} cannot be cast to {target} by the rule {casting.type}"
        )
        raise frame.error(problem, "convert it with .astype(), or assign it with out[...] =")
    if len(shape_of(result)) > out.type.rank:
        raise frame.error(f"a result of type {result.type} does not fit {out.type}")


def _in_place(function: Any, frame: Frame, target: Typed, value: Typed, /) -> Typed:
    if frame.setting(IS_HOST_CODE):
        return _call(frame, static(function), target, value, out=target)
    value = as_operand(frame, value)
    _require_storable(frame, target, _call(frame, static(function), target, value), _SAME_KIND)
    return small_views.update(frame, UFUNCS[function], target, value)


for _function in UFUNCS:
    _name = f"i{_function.__name__.rstrip('_')}"  # type: ignore[attr-defined]
    if hasattr(operator, _name):
        method(getattr(operator, _name), np.ndarray)(fusing(partial(_in_place, _function)))
