"""Numba's literal dicts, such as `{"a": 1, "b": "x"}`: constant keys, and values of any types.

One is a view of a tuple of keys and a tuple of values, and so cannot change.
"""

from __future__ import annotations

import operator

from prelit_compiler.frontend import iteration, services
from prelit_compiler.frontend.attributes import bound_method, get_attribute
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.tables import intrinsic, method
from prelit_compiler.types.values import Typed, compound, static, weak_int

_CHANGING = "clear", "pop", "popitem", "setdefault", "update"


class LiteralDict:
    python_class = dict


@method(services.literal_dict)
def _new(frame: Frame, pairs: Typed) -> Typed:
    items = {key.object: value for key, value in (each.members for each in pairs.members)}
    columns = list(map(static, items)), list(items.values())
    return compound("view", [compound("tuple", each) for each in columns], LiteralDict)


def _items(table: Typed) -> dict[str, Typed]:
    keys, values = (each.members for each in table.members)
    return {key.object: value for key, value in zip(keys, values, strict=True)}


@method(operator.getitem, LiteralDict)
def _get(frame: Frame, table: Typed, key: Typed, /) -> Typed:
    if not isinstance(key.object, str):
        raise frame.error("the values of this dict differ in type, so its key must be a constant")
    if key.object not in _items(table):
        raise frame.error(f"Key {key.object!r} is not in dict.")
    return _items(table)[key.object]


@method(operator.setitem, LiteralDict)
@method(operator.delitem, LiteralDict)
def _refuse_change(frame: Frame, table: Typed, /, *_: Typed) -> Typed:
    raise frame.error("Cannot mutate a literal dictionary", "give all its values one type")


@method(operator.contains, LiteralDict)
def _contains(frame: Frame, table: Typed, key: Typed, /) -> Typed:
    return frame.apply(operator.contains, table.members[0], key)


@method(operator.eq, LiteralDict, LiteralDict)
def _equal(frame: Frame, first: Typed, second: Typed, /) -> Typed:
    def in_order(table: Typed) -> Typed:
        pairs = sorted(_items(table).items(), key=operator.itemgetter(0))
        return compound("tuple", [part for key, value in pairs for part in (static(key), value)])

    return frame.apply(operator.eq, in_order(first), in_order(second))


method(len, LiteralDict)(lambda frame, table, /: weak_int(len(_items(table))))
method(iteration.prepare, LiteralDict)(lambda frame, table: table.members[0])
_constant = intrinsic(lambda frame, value, /: value)


@method(get_attribute, LiteralDict)
def _attribute(frame: Frame, table: Typed, name: str) -> Typed | None:
    if name in _CHANGING:
        return _refuse_change(frame, table)
    keys, values = table.members
    pairs = [compound("tuple", [static(key), value]) for key, value in _items(table).items()]
    results = {"copy": table, "keys": keys, "values": values, "items": compound("tuple", pairs)}
    return bound_method(_constant, results[name]) if name in results else None
