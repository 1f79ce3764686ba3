"""Arrays as sets."""

from __future__ import annotations

from typing import Any

import numpy as np

from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.frontend.tables import routine
from prelit_compiler.library.arrays.options import flag, one_of, refuse
from prelit_compiler.library.memory.primitives import out_of_line

DIALECT = Dialect.MACHINE

#: A table of the members may have this many bytes for each element of the two arrays.
_TABLE_BYTES = 8
#: Comparing with each of these, in lanes, is quicker than a search.
_FEW_MEMBERS = 8


def _differ(a: Any, b: Any, equal_nan: Any) -> Any:
    return (a != b) & ((a == a) | (b == b) | (not equal_nan))


@out_of_line
def _starts_of_runs(ordered: Any, equal_nan: Any) -> Any:
    """Where each run of equal elements, or of equal rows, starts. The length comes last."""
    starts, count = np.empty(len(ordered) + 1, np.int64), min(len(ordered), 1)
    starts[0] = 0
    for k in range(1, len(ordered)):
        starts[count] = k
        if ordered.ndim == 1:
            count += int(_differ(ordered[k - 1], ordered[k], equal_nan))
        else:
            count += int(np.any(ordered[k - 1] != ordered[k]))
    starts[count] = len(ordered)
    return starts[: count + 1]


@out_of_line
def _gathered(a: Any, positions: Any) -> Any:
    result = np.empty((len(positions), *a.shape[1:]), a.dtype)
    for k in range(len(positions)):
        result[k] = a[positions[k]]
    return result


@out_of_line
def _inverse(order: Any, starts: Any) -> Any:
    result = np.empty(len(order), np.int64)
    for run in range(len(starts) - 1):
        for k in range(starts[run], starts[run + 1]):
            result[order[k]] = run
    return result


@routine(np.unique)
def unique(
    ar: Any,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: Any = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    """The result is sorted even if it need not be."""
    ar = np.asarray(ar)
    has_index = flag("return_index", return_index)
    has_inverse = flag("return_inverse", return_inverse)
    if axis is not None and ar.ndim > 1:
        items = np.moveaxis(ar, axis, 0)
        rows = items.reshape(len(items), items.size // max(len(items), 1))
        order = np.lexsort(rows.T[::-1]) if rows.size else np.arange(len(rows))
        starts = _starts_of_runs(_gathered(rows, order), equal_nan)
        values = np.moveaxis(_gathered(items, _gathered(order, starts[:-1])), 0, axis)
        shape = (len(items),)
    else:
        flat, shape = np.ravel(ar if axis is None else np.moveaxis(ar, axis, 0)), ar.shape
        if has_index or has_inverse:
            order = np.argsort(flat)
            ordered = _gathered(flat, order)
        else:
            ordered = np.sort(flat)
        starts = _starts_of_runs(ordered, equal_nan)
        values = _gathered(ordered, starts[:-1])
    result: Any = (values,)
    if has_index:
        result = (*result, _gathered(order, starts[:-1]))
    if has_inverse:
        result = (*result, _inverse(order, starts).reshape(shape))
    if flag("return_counts", return_counts):
        result = (*result, starts[1:] - starts[:-1])
    return result if len(result) > 1 else values


@routine(np.isin)
def isin(
    element: Any,
    test_elements: Any,
    assume_unique: bool = False,
    invert: bool = False,
    *,
    kind: Any = None,
) -> Any:
    """`assume_unique` and `kind` only advise on the method, which is chosen from the data."""
    element, members = np.asarray(element), np.ravel(test_elements)
    are_whole = element.dtype.kind in "biu" and members.dtype.kind in "biu"
    if kind is not None and one_of("kind", kind, ("sort", "table")) == "table" and not are_whole:
        refuse("the kind 'table' is only for integers and bools")
    common, values = np.result_type(element, members), np.ravel(element)
    if are_whole and common.kind == "f":  # signed and uint64, which floats would round
        found = _are_in(values.astype(np.uint64), members[members >= 0].astype(np.uint64))
        found &= values >= 0
    else:
        found = _are_in(np.asarray(values, common), np.asarray(members, common))
    return (~found if invert else found).reshape(element.shape)


@out_of_line
def _are_in(values: Any, members: Any) -> Any:
    found = np.zeros(len(values), np.bool_)
    if len(members) <= _FEW_MEMBERS:
        for member in members:
            for k in range(len(values)):
                found[k] |= values[k] == member
        return found
    if members.dtype.kind in "biu":
        low = high = members[0]
        for member in members:
            low, high = min(low, member), max(high, member)
        span = _above(high, low)
        if span < _TABLE_BYTES * (len(values) + len(members)):
            table = np.zeros(int(span) + 2, np.bool_)
            for member in members:
                table[_above(member, low)] = True
            for k in range(len(values)):
                found[k] = table[min(_above(values[k], low), span + 1)]
            return found
    ordered = np.sort(members)
    places = np.searchsorted(ordered[:-1], values)
    for k in range(len(values)):
        found[k] = ordered[places[k]] == values[k]
    return found


def _above(value: Any, low: Any) -> Any:
    return np.uint64(np.int64(value) - np.int64(low))


def in1d(
    ar1: Any, ar2: Any, assume_unique: bool = False, invert: bool = False, *, kind: Any = None
) -> Any:
    return isin(np.ravel(ar1), ar2, assume_unique, invert, kind=kind)


if "in1d" in vars(np):  # until NumPy 2.4
    routine(vars(np)["in1d"])(in1d)


def _as_set(a: Any, assume_unique: Any) -> Any:
    return np.ravel(a) if assume_unique else unique(a)


@routine(np.union1d)
def union1d(ar1: Any, ar2: Any) -> Any:
    return unique(np.concatenate((np.ravel(ar1), np.ravel(ar2))))


@routine(np.intersect1d)
def intersect1d(
    ar1: Any, ar2: Any, assume_unique: bool = False, return_indices: bool = False
) -> Any:
    if not flag("return_indices", return_indices):
        both = np.sort(np.concatenate((_as_set(ar1, assume_unique), _as_set(ar2, assume_unique))))
        return both[:-1][both[:-1] == both[1:]]
    first, in_first = unique(ar1, True)
    second, in_second = unique(ar2, True)
    both = np.concatenate((first, second))
    order = np.argsort(both)
    both, origins = _gathered(both, order), _gathered(np.concatenate((in_first, in_second)), order)
    pairs = np.flatnonzero(both[:-1] == both[1:])
    return _gathered(both, pairs), _gathered(origins, pairs), _gathered(origins[1:], pairs)


@routine(np.setdiff1d)
def setdiff1d(ar1: Any, ar2: Any, assume_unique: bool = False) -> Any:
    values = _as_set(ar1, assume_unique)
    return values[isin(values, ar2, invert=True)]


@routine(np.setxor1d)
def setxor1d(ar1: Any, ar2: Any, assume_unique: bool = False) -> Any:
    both = np.sort(np.concatenate((_as_set(ar1, assume_unique), _as_set(ar2, assume_unique))))
    starts = _starts_of_runs(both, False)
    return _gathered(both, starts[:-1][starts[1:] - starts[:-1] == 1])
