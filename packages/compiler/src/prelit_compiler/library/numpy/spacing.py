"""Evenly spaced numbers. Each is rounded by the same steps as NumPy's."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.tables import intrinsic, routine
from prelit_compiler.library.arrays.conversion import as_type
from prelit_compiler.library.arrays.options import refuse
from prelit_compiler.library.memory.primitives import out_of_line
from prelit_compiler.types.numbers import Number
from prelit_compiler.types.values import Typed

_MOST_ELEMENTS = 2.0**63


def _is_integer(number: Any) -> bool:
    return np.result_type(number).kind in "biu"


@routine(np.arange)
def arange(start: Any = None, stop: Any = None, step: Any = None, dtype: Any = None) -> Any:
    if stop is None:
        start, stop = 0, start
    start, step = 0 if start is None else start, 1 if step is None else step
    if dtype is None:
        dtype = np.result_type(
            np.int64, np.result_type(start), np.result_type(stop), np.result_type(step)
        )
    if step == 0:
        raise ZeroDivisionError("division by zero")
    if _is_integer(start) and _is_integer(stop) and _is_integer(step):
        length = len(range(int(start), int(stop), int(step)))
    else:
        length = count_steps(stop - start, step)
    result = np.empty(length, dtype)
    if length > 0:
        result[0] = start
    if length > 1:
        result[1] = start + step
        _continue_evenly(result)
    return result


def count_steps(distance: Any, step: Any) -> int:
    steps = float(distance / step)
    if math.isnan(steps):
        raise ValueError("arange: cannot compute length")
    if abs(steps) >= _MOST_ELEMENTS:
        raise ValueError("Maximum allowed size exceeded")
    if steps == 0 and distance != 0:  # the step is so long that the quotient has vanished
        return int(math.copysign(1.0, steps) > 0)
    return max(math.ceil(steps), 0)


@out_of_line
def _continue_evenly(result: Any) -> None:
    """From its first two elements."""
    wide = np.float32 if result.dtype == np.float16 else result.dtype
    first = as_type(result[0], wide)
    step = as_type(result[1], wide) - first
    for position in range(2, len(result)):
        result[position] = first + as_type(position, wide) * step


@routine(np.linspace)
def linspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    axis: int = 0,
) -> Any:
    if num < 0:
        raise ValueError(f"Number of samples, {num}, must be non-negative.")
    start, stop = _number_or_array(start), _number_or_array(stop)
    working = np.result_type(start, stop, 1.0)
    first, last = _as_inexact(start, working), _as_inexact(stop, working)
    intervals = int(num) - 1 if endpoint else int(num)
    distance = last - first
    step = distance / intervals if intervals > 0 else distance * math.nan
    if isinstance(distance, np.ndarray):
        result = np.empty((num, *distance.shape), working)
        _space_evenly(result, first, distance, intervals, bool(np.any(step == 0)))
    else:
        result = np.empty(num, working)
        _space_evenly(result, first, distance, intervals, bool(step == 0))
    if endpoint and num > 1:
        result[-1] = last
    result = np.moveaxis(result, 0, axis)
    if dtype is not None:
        result = np.asarray(np.floor(result) if np.dtype(dtype).kind in "iu" else result, dtype)
    return (result, step) if retstep else result


def _number_or_array(value: Any) -> Any:
    return np.asarray(value) if isinstance(value, (tuple, list)) else value


def _as_inexact(value: Any, dtype: Any) -> Any:
    return np.asarray(value, dtype) if isinstance(value, np.ndarray) else dtype.type(value)


def _space_evenly(result: Any, first: Any, distance: Any, intervals: int, is_tiny: bool) -> None:
    """The step `is_tiny` if it is rounded to 0, and then the division comes first."""
    divisor = result.dtype.type(max(intervals, 1))
    step = distance / divisor
    if is_tiny:
        for position in range(len(result)):
            result[position] = result.dtype.type(position) / divisor * distance + first
    else:
        for position in range(len(result)):
            result[position] = result.dtype.type(position) * step + first


@routine(np.logspace)
def logspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    base: Any = 10.0,
    dtype: Any = None,
    axis: int = 0,
) -> Any:
    exponents = linspace(start, stop, num, endpoint, False, None, axis)
    return np.asarray(np.power(_one_base(base), exponents), dtype)


@intrinsic
def _one_base(frame: Frame, base: Typed) -> Typed:
    if not isinstance(base.type, Number):
        raise frame.error(f"`base` must be one number here, not {base.type}")
    return base


@routine(np.geomspace)
def geomspace(
    start: Any, stop: Any, num: int = 50, endpoint: bool = True, dtype: Any = None
) -> Any:
    if np.ndim(start) or np.ndim(stop):
        refuse("np.geomspace of arrays is not supported; its ends must be numbers")
    if start == 0 or stop == 0:
        raise ValueError("Geometric sequence cannot include zero")
    wanted = np.float64 if dtype is None else dtype
    working = np.result_type(np.result_type(start), np.result_type(stop), 1.0, wanted)
    sign = np.sign(working.type(start))
    first, last = working.type(start) / sign, working.type(stop) / sign
    result = np.power(10.0, linspace(np.log10(first), np.log10(last), num, endpoint))
    if num > 0:
        result[0] = first
    if num > 1 and endpoint:
        result[-1] = last
    return np.asarray(result * sign, dtype)
