"""Polynomials whose constant comes first."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from numpy.polynomial import polynomial, polyutils

from prelit_compiler.frontend.attributes import attribute
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.tables import intrinsic, method, routine
from prelit_compiler.library.arrays.options import flag, is_number, refuse
from prelit_compiler.library.boundary.boxing import call_python
from prelit_compiler.library.boundary.boxing_routines import box
from prelit_compiler.library.numpy.polynomials import coefficients
from prelit_compiler.types.values import Typed, compound


@routine(polyutils.trimseq)
def trimseq(seq: Any) -> Any:
    length = len(seq)
    while length > 1 and seq[length - 1] == 0:
        length -= 1
    return seq if length == len(seq) else seq[:length]


def _inexact_type(c: Any) -> Any:
    if coefficients(c).dtype.kind == "b":
        refuse("the coefficients cannot be bools")
    return np.result_type(coefficients(c), 1.0)


def _series(c: Any, dtype: Any, trim: Any = True) -> Any:
    series = np.array(coefficients(c), dtype)
    if len(series) == 0:
        raise ValueError("Coefficient array is empty")
    return trimseq(series) if trim else series


def _common_type(items: Any) -> Any:
    if isinstance(items, tuple) and len(items) > 1:
        return np.result_type(_inexact_type(items[0]), _common_type(items[1:]))
    return _inexact_type(items[0])


@routine(polyutils.as_series)
def as_series(alist: Any, trim: bool = True) -> Any:
    dtype = _common_type(alist)
    return [_series(each, dtype, trim) for each in alist]


def _pair(c1: Any, c2: Any) -> Any:
    dtype = _common_type((c1, c2))
    return _series(c1, dtype), _series(c2, dtype)


@routine(polynomial.polyadd)
def polyadd(c1: Any, c2: Any) -> Any:
    first, second = _pair(c1, c2)
    longer, shorter = (first, second) if len(first) > len(second) else (second, first)
    longer[: len(shorter)] += shorter
    return trimseq(longer)


@routine(polynomial.polysub)
def polysub(c1: Any, c2: Any) -> Any:
    first, second = _pair(c1, c2)
    return polyadd(first, -second)


@routine(polynomial.polymul)
def polymul(c1: Any, c2: Any) -> Any:
    return trimseq(np.convolve(*_pair(c1, c2)))


@routine(polynomial.polydiv)
def polydiv(c1: Any, c2: Any) -> Any:
    rest, divisor = _pair(c1, c2)
    if divisor[-1] == 0:
        raise ZeroDivisionError
    degree = len(divisor) - 1
    quotient = np.zeros(max(len(rest) - degree, 1), rest.dtype)
    for power in range(len(rest) - degree - 1, -1, -1):
        quotient[power] = rest[power + degree] / divisor[-1]
        for k in range(degree):
            rest[power + k] -= quotient[power] * divisor[k]
    return quotient, trimseq(rest[:degree]) if degree else rest[:1] * 0


def _as_inexact(c: Any) -> Any:
    c = np.atleast_1d(c)
    return np.array(c, np.result_type(c, 1.0))


@routine(polynomial.polyval)
def polyval(x: Any, c: Any, tensor: bool = True) -> Any:
    c = _as_inexact(c)
    if not is_number(x):
        x = np.asarray(x)
        if c.ndim > 1 and flag("tensor", tensor):
            c = c.reshape(c.shape + (1,) * x.ndim)
    value = c[-1] + x * 0
    for power in range(len(c) - 2, -1, -1):
        value = c[power] + value * x
    return value


@routine(polynomial.polyint)
def polyint(c: Any, m: int = 1) -> Any:
    """The constants of integration are 0."""
    if m < 0:
        raise ValueError("The order of integration must be non-negative")
    c = _as_inexact(c)
    for _ in range(m):
        if len(c) > 1 or np.any(c != 0):
            integral = np.zeros((len(c) + 1, *c.shape[1:]), c.dtype)
            for power in range(len(c)):
                integral[power + 1] = c[power] / (power + 1)
            c = integral
    return c


class Series:
    """The class that methods dispatch on for a `Polynomial`, whose members are its arrays."""

    python_class = polynomial.Polynomial


@routine(polynomial.Polynomial)
def _construct(coef: Any, domain: Any = None, window: Any = None) -> Any:
    series = _series(coef, _inexact_type(coef), False)
    return _as_polynomial(series, _interval(domain, "Domain"), _interval(window, "Window"))


def _interval(ends: Any, name: str) -> Any:
    if ends is None:
        return np.array((-1.0, 1.0))
    interval = _series(ends, _inexact_type(ends), False)
    if len(interval) != 2:
        raise ValueError(f"{name} has wrong number of elements.")
    return interval


@intrinsic
def _as_polynomial(frame: Frame, *arrays: Typed) -> Typed:
    return compound("view", arrays, Series)


@method(box, Series)
def _box(frame: Frame, series: Typed) -> Typed:
    return call_python(frame, polynomial.Polynomial, *series.members)


def _member(position: int, frame: Frame, series: Typed) -> Typed:
    return series.members[position]


for _position, _name in enumerate(("coef", "domain", "window")):
    attribute(_name, Series)(partial(_member, _position))
