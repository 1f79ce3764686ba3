"""Describe a list, a dict or a set that is an argument, by the one type that all its items have.

Each call looks at every item, so this works on whole columns of them, with loops that run in C.
A *form* is plain data. In it, a class is a position in the list of classes that comes with it.

    ("list" | "set", item)    ("dict", key, value)    ("unknown",) for the items of an empty one
    ("number", name, is_mixed)    ("str",)    ("none",)    ("optional", form)
    ("tuple", *items)    ("record", class, *fields)    ("array", dtype, rank, is_contiguous)
    ("generator", class)    ("reference",)    ("member", class, *flags) for an IntEnum or IntFlag
    ("handle", a form of Numba's, *the classes that this numbers)
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from itertools import chain
from operator import attrgetter, itemgetter
from types import NoneType
from typing import Any

import numpy as np

Form = tuple[Any, ...]
#: The description of one item, as `describe` gives it for an argument.
Describe = Callable[[Any], tuple[Any, ...]]

#: The numbers that may share a container, narrowest first. A narrower NumPy number rounds or wraps
#: in its own way, so it cannot become one of these.
_KINDS = {bool: 0, int: 1, np.int64: 1, float: 2, np.float64: 2, complex: 3, np.complex128: 3}
_WEAK_NAMES = "bool", "int", "float", "complex"
_STRONG_NAMES = "bool_", "int64", "float64", "complex128"
_MOST_LEVELS = 16


class _Misfit(Exception):
    """Its arguments are an item, and what completes "the item is ..."."""


def survey(container: Any, describe: Describe) -> tuple[tuple[Any, ...], list[type]]:
    """Return the container's description, and the classes that this refers to."""
    classes: list[type] = []
    try:
        return ("container", _Survey(describe, classes).form([container], 0)), classes
    except _Misfit as misfit:
        item, problem = misfit.args
        place = next(_places(container, item, {id(container)}), None)
        subject = f"item {place}" if place else "content"
        return ("unsupported", f"a {type(container).__name__} whose {subject} is {problem}"), []


def show_form(form: Form) -> str:
    kind, *details = form
    if kind == "array":
        dtype, rank, _ = details
        return f"{dtype if isinstance(dtype, str) else 'struct'}[{', '.join(':' * rank)}]"
    if kind == "handle":
        return str(details[0][0])
    if kind == "optional":
        return f"None or {show_form(details[0])}"
    inner = ", ".join(show_form(each) for each in details if type(each) is tuple)
    return f"{kind}[{inner}]" if inner else str(details[0] if kind == "number" else kind)


class _Survey:
    def __init__(self, describe: Describe, classes: list[type]) -> None:
        self._describe, self._classes = describe, classes

    def form(self, items: Collection[Any], level: int) -> Form:
        if not items:
            return ("unknown",)
        classes, first = set(map(type, items)), next(iter(items))
        if level > _MOST_LEVELS:
            raise _Misfit(first, f"nested over {_MOST_LEVELS} deep, or holds itself")
        if NoneType in classes:
            others = [item for item in items if item is not None]
            return ("optional", self.form(others, level)) if others else ("none",)
        cls = type(first)
        if len(classes) > 1:
            return _mixed_numbers(items, classes)
        if cls in (list, set, dict):
            return self._of_containers(cls, items, level + 1)
        if cls is tuple:
            return "tuple", *self._columns(items, level + 1)
        kind, *details = self._one(first)
        if kind == "number":
            if cls in (np.datetime64, np.timedelta64):
                self._require_one_unit(items, first)
            return kind, details[0], False
        if cls is str:
            return ("str",)
        if kind == "reference":
            return ("member", self._number(cls), *details[0]) if details else (kind,)
        if kind == "generator":
            return kind, self._number(cls)
        if kind == "handle":
            for other in (x for x in items if x._handle_type is not first._handle_type):
                raise _Misfit(other, f"a {cls.__name__} of another type than the first")
            return kind, details[0], *map(self._number, first._mentioned_objects)
        if kind == "record":
            return kind, self._number(cls), *self._fields(cls, details[0], items, level + 1)
        if kind == "array" and isinstance(first, np.ndarray):
            return self._of_arrays(items, details)
        raise _Misfit(first, f"a {cls.__name__}, which a container cannot hold in compiled code")

    def _require_one_unit(self, times: Collection[Any], first: Any) -> None:
        for item in times:
            if item.dtype != first.dtype:
                raise _Misfit(item, f"a {item.dtype}, among items of {first.dtype}")

    def _one(self, item: Any) -> tuple[Any, ...]:
        description = self._describe(item)
        if description[0] == "unsupported":
            raise _Misfit(item, description[1])
        return description

    def _number(self, cls: type) -> int:
        if cls not in self._classes:
            self._classes.append(cls)
        return self._classes.index(cls)

    def _of_containers(self, cls: type, items: Collection[Any], level: int) -> Form:
        distinct = dict(zip(map(id, items), items, strict=True)).values()
        columns = [distinct, list(map(dict.values, distinct))] if cls is dict else [distinct]
        return cls.__name__, *(self.form(_joined(each), level) for each in columns)

    def _columns(self, items: Collection[Any], level: int) -> list[Form]:
        length = len(next(iter(items)))
        if len(set(map(len, items))) > 1:
            other = next(item for item in items if len(item) != length)
            raise _Misfit(other, f"a tuple of length {len(other)}, among those of length {length}")
        return [self.form(list(map(itemgetter(n), items)), level) for n in range(length)]

    def _fields(
        self, cls: type, names: tuple[str, ...], items: Collection[Any], level: int
    ) -> list[Form]:
        for item in items if cls.__dictoffset__ else ():  # an attribute may hide a method
            self._one(item)
        if issubclass(cls, tuple):
            return self._columns([tuple.__getitem__(x, slice(None)) for x in items], level)
        return [self.form(list(map(attrgetter(name), items)), level) for name in names]

    def _of_arrays(self, items: Collection[Any], details: list[Any]) -> Form:
        dtype, rank, is_contiguous = details
        for item in items:
            _, own_dtype, own_rank, is_own_contiguous = self._one(item)
            if (own_dtype, own_rank) != (dtype, rank):
                problem = f"an array of {item.dtype} with {own_rank} axes, unlike the first"
                raise _Misfit(item, problem)
            if not item.flags.writeable:  # what is written cannot be traced through a container
                raise _Misfit(item, "a read-only array; pass a .copy() of it")
            is_contiguous &= is_own_contiguous
        return "array", dtype, rank, is_contiguous


def _joined(containers: Collection[Any]) -> Collection[Any]:
    items: Collection[Any] = next(iter(containers))
    return items if len(containers) == 1 else list(chain.from_iterable(containers))


def _mixed_numbers(items: Collection[Any], classes: set[type]) -> Form:
    first = type(next(iter(items)))
    if not classes <= _KINDS.keys():
        other = next(x for x in items if type(x) is not first and not {type(x), first} <= {*_KINDS})
        problem = f"a {type(other).__name__}, among items of the class {first.__name__}"
        raise _Misfit(other, f"{problem}; give them all one class")
    kind = max(_KINDS[cls] for cls in classes)
    if kind > _KINDS[int]:
        for item in items:
            if _KINDS[type(item)] == _KINDS[int] and not _is_exact_as_float(int(item)):
                raise _Misfit(item, "an integer among floats, and too large to become one exactly")
    is_strong = any(issubclass(cls, np.generic) for cls in classes)
    return "number", (_STRONG_NAMES if is_strong else _WEAK_NAMES)[kind], is_strong


def _is_exact_as_float(number: int) -> bool:
    return number.bit_length() <= 1023 and float(number) == number


def _places(value: Any, wanted: object, seen: set[int]) -> Iterator[str]:
    """How to spell the way to an item, as in `[3].weight`."""
    steps: Iterator[tuple[str, Any]] = iter(())
    if isinstance(value, dict):
        steps = chain(
            ((f"{key!r}", key) for key in value), ((f"[{key!r}]", x) for key, x in value.items())
        )
    elif isinstance(value, set):
        steps = ((f"{item!r}", item) for item in value)
    elif isinstance(value, list | tuple):
        steps = ((f"[{position}]", item) for position, item in enumerate(value))
    elif hasattr(value, "__dataclass_fields__"):
        steps = ((f".{name}", getattr(value, name, None)) for name in value.__dataclass_fields__)
    for step, item in steps:
        if item is wanted:
            yield step
        elif id(item) not in seen:
            seen.add(id(item))
            yield from (step + rest for rest in _places(item, wanted, seen))
