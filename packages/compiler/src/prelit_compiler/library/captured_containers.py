"""What only sequential code on the CPU can do with a captured list, dict or set. It only reads.

A dict's length is an edge, and so is the item for each key. Together they show that it still has
just those keys. They do not show their order, so a loop asks Python for that when it starts.
"""

from __future__ import annotations

import operator
from typing import Any

from prelit_abi import boundary
from prelit_compiler.frontend import iteration, services
from prelit_compiler.frontend.attributes import bound_method, get_attribute
from prelit_compiler.frontend.capture import look_up
from prelit_compiler.frontend.conversions import meet
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.instances import IS_HOST_CODE
from prelit_compiler.frontend.tables import intrinsic, method, no_method
from prelit_compiler.library.containers import sequence_routines
from prelit_compiler.library.strings.conversions import ask_python
from prelit_compiler.library.strings.python_routines import python_int, python_string
from prelit_compiler.types.values import NONE, Typed, compound, literal, weak_bool

#: A look-up compares its key with each in turn, and each key adds to the code.
_MOST_KEYS = 128


def _keys(frame: Frame, table: Typed) -> Typed:
    """They are sorted, since the code must not depend on their order."""
    keys = list(table.object)
    if frame.apply(len, table).constant > _MOST_KEYS or {*map(type, keys)} - {int, str}:
        problem = f"this captured dict needs at most {_MOST_KEYS} keys here, all ints or strings"
        raise frame.error(problem, "pass it as an argument")
    _values(frame, table, sorted_keys := literal(tuple(sorted(keys, key=repr))))
    return sorted_keys


def _values(frame: Frame, table: Typed, keys: Typed) -> Typed:
    return compound("tuple", [frame.apply(operator.getitem, table, key) for key in keys.members])


def _alike_values(frame: Frame, table: Typed, keys: Typed) -> Typed:
    values = _values(frame, table, keys)
    if any(type(each.object) in (list, dict, set) for each in values.members):
        problem = "a captured dict that holds containers can be read only with constant keys"
        raise frame.error(problem, "pass it as an argument, or give it tuples")
    if values.members:
        meet(frame, values.members, "an item of this captured dict")
    return values


def _search(keys: Any, values: Any, wanted: Any, *default: Any) -> Any:
    for key, value in zip(keys, values, strict=True):
        if key == wanted:
            return value
    if not default:
        raise KeyError(wanted)
    return default[0]


@method(services.find_captured, dict)
def _find(frame: Frame, table: Typed, key: Typed, *default: Typed) -> Typed:
    keys = _keys(frame, table)
    return frame.apply(_search, keys, _alike_values(frame, table, keys), key, *default)


@intrinsic
def _get(frame: Frame, table: Typed, key: Typed, default: Typed = NONE, /) -> Typed:
    if isinstance(key.object, str):  # the dict's other items may be of any kind
        return look_up(frame, table.object, "item", key.object) or default
    return _find(frame, table, key, default)


@method(operator.contains, dict)
@method(operator.contains, set)
@method(operator.contains, frozenset)
def _contains(frame: Frame, container: Typed, key: Typed, /) -> Typed:
    if type(container.object) not in (dict, set, frozenset) or not frame.setting(IS_HOST_CODE):
        raise no_method(frame, operator.contains, [container, key], "use a tuple of the keys")
    if type(container.object) is not dict:  # no edge leads into a set
        return frame.apply(bool, ask_python(frame, python_int, operator.contains, container, key))
    if isinstance(key.object, str):
        return weak_bool(look_up(frame, container.object, "item", key.object) is not None)
    return frame.apply(sequence_routines.contains, _keys(frame, container), key)


def _in_order(items: Any, order: str) -> Any:
    return [items[ord(position)] for position in order]


@intrinsic
def _copy(frame: Frame, table: Typed, /) -> Typed:
    keys = _keys(frame, table)
    pairs = zip(keys.members, _alike_values(frame, table, keys).members, strict=True)
    items = frame.apply(list, compound("tuple", [compound("tuple", pair) for pair in pairs]))
    order = ask_python(frame, python_string, boundary.order_of_keys, table, keys)
    return frame.apply(dict, frame.apply(_in_order, items, order))


@method(iteration.prepare, dict)
def _prepare(frame: Frame, table: Typed) -> Typed | None:
    is_readable = type(table.object) is dict and frame.setting(IS_HOST_CODE)
    return iteration.prepare(frame, frame.apply(_copy, table)) if is_readable else None


@method(get_attribute, dict)
def _attribute_of_dict(frame: Frame, table: Typed, name: str) -> Typed | None:
    if name in ("copy", "items", "keys", "values"):
        return get_attribute(frame, frame.apply(_copy, table), name)
    return bound_method(_get, table) if name == "get" else None


@method(get_attribute, list)
def _attribute_of_list(frame: Frame, items: Typed, name: str) -> Typed | None:
    only_reads = name in ("copy", "count", "index")
    return get_attribute(frame, frame.apply(list, items), name) if only_reads else None
