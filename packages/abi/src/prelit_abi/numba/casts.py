"""Which of Numba's types convert to which, and how it chooses among signatures by that."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from prelit_abi.numba.forms import NONE, STRING, Form, form_of, kind_of

#: From the best to the worst. A promotion stays within one kind of number.
EXACT, PROMOTION, SAFE, UNSAFE = range(4)

#: Nothing is known of these, so they may be anything.
_UNCHECKED = "deferred", "opaque", "unknown"


def conversion(source: Form, target: Form, checks_layouts: bool = True) -> int | None:
    """How good the conversion is, or None if there is none.

    Compiled code takes an array of any layout, and does not know it, so only Python checks that.
    """
    if source == target:
        return EXACT
    if isinstance(source, str) and isinstance(target, str):
        return _between_numbers(source, target)
    kinds = kind_of(source), kind_of(target)

    def inner(first: Form, second: Form) -> int | None:
        return conversion(first, second, checks_layouts)

    match kinds:
        case _, "omitted":
            return None if kinds[0] != "omitted" else inner(form_of(source[1]), form_of(target[1]))
        case "omitted" | "literal", _:
            return _no_better(inner(form_of(source[1]), target), PROMOTION)
        case "optional", "optional":
            return inner(source[1], target[1])
        case _, "optional":
            return PROMOTION if source == NONE else _no_better(inner(source, target[1]), PROMOTION)
        case "optional", _:
            return _no_better(inner(source[1], target), UNSAFE)
        case "array", "array":
            return _between_arrays(source, target, checks_layouts)
        case ("tuple", "tuple") | ("named tuple", "named tuple") if len(source) == len(target):
            parts = list(map(inner, source[1:], target[1:]))
            return None if None in parts else max(filter(None, parts), default=EXACT)
        case "named tuple", "tuple":
            return _no_better(inner(("tuple", *source[2:]), target), SAFE)
        case "member", "number":
            return _no_better(inner("int64", target), SAFE)
        case ("object", "function") | ("str", "literal"):
            return SAFE
        case "pointer", "pointer" if target[1] == NONE:
            return SAFE
        case "pointer", "number" if target in ("int64", "uint64"):
            return UNSAFE
        case "number", "pointer" if "int" in source:
            return UNSAFE
        case "str" | "bytes", "number" if target[0] in ("SU" if source == STRING else "S"):
            return SAFE
        case "struct", "struct" if source[1][1][: len(target[1][1])] == target[1][1]:
            return SAFE  # it starts with the same fields
        case "slice", "slice":
            return SAFE
        case "structref", "structref" if source[1:3] == target[1:3]:
            return inner(("typed list", *source[3:]), ("typed list", *target[3:]))
    if kinds[0] == kinds[1] and kinds[0] in ("list", "set", "dict", "typed list", "typed dict"):
        fits = None not in map(inner, source[1:], target[1:]) and not _differ(source, target)
        return SAFE if fits else None
    is_unchecked = kinds[0] in _UNCHECKED or kinds[1] in _UNCHECKED
    return SAFE if is_unchecked and target not in (NONE, STRING) else None


def _differ(first: Form, second: Form) -> bool:
    """Whether two containers hold different numbers. No container is ever converted."""
    pairs = zip(first[1:], second[1:], strict=True)
    return any(isinstance(a, str) and isinstance(b, str) and a != b for a, b in pairs)


def _no_better(found: int | None, bound: int) -> int | None:
    return None if found is None else max(found, bound)


def _between_numbers(source: str, target: str) -> int | None:
    first, second = np.dtype(source), np.dtype(target)
    if first.kind not in "biufc" or second.kind not in "biufc":
        return SAFE if first.kind == second.kind and np.can_cast(first, second) else None
    if first.kind == "c" and second.kind != "c":
        return None
    # Here alone NumPy finds a conversion safe where Numba does not.
    is_lossy = source == "uint16" and target in ("float32", "complex64")
    if is_lossy or not np.can_cast(first, second):
        return UNSAFE
    return PROMOTION if first.kind == second.kind else SAFE


def _between_arrays(source: Any, target: Any, checks_layouts: bool) -> int | None:
    _, element, rank, layout, is_read_only = source
    _, wanted, wanted_rank, wanted_layout, may_be_read_only = target
    if rank != wanted_rank or (element != wanted and kind_of(wanted) not in _UNCHECKED):
        return None
    fits = wanted_layout in ("A", layout) and (may_be_read_only or not is_read_only)
    return SAFE if fits else None if checks_layouts else UNSAFE


def best_matches(
    candidates: Sequence[Sequence[Form]], arguments: Sequence[Form], checks_layouts: bool = True
) -> list[int]:
    """The positions of the lists of parameters that take the arguments with the least harm."""
    costs = {}
    for position, parameters in enumerate(candidates):
        if len(parameters) == len(arguments):
            pairs = zip(arguments, parameters, strict=True)
            found = [conversion(*pair, checks_layouts) for pair in pairs]
            if None not in found:
                costs[position] = [found.count(each) for each in (UNSAFE, SAFE, PROMOTION)]
    return [position for position, cost in costs.items() if cost == min(costs.values())]


def loop_dtypes(ufunc: np.ufunc, given: Sequence[np.dtype[Any]]) -> Sequence[np.dtype[Any]]:
    """What to convert the operands of a ufunc on arrays to, for NumPy to choose Numba's loop."""
    inexact = [each for each in given if each.kind in "fc"]
    if inexact and ufunc is not np.ldexp:
        return [inexact[0] if each.kind in "iu" else each for each in given]
    has_only_floats = ufunc is np.divide or ufunc.types[0].startswith("e")
    if has_only_floats and not inexact and all(each.itemsize <= 2 for each in given):
        return [np.dtype(np.float32)] * len(given)
    return given
