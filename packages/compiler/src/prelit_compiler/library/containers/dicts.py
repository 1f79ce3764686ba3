"""Dicts."""

from __future__ import annotations

import operator
from functools import partial
from types import GeneratorType
from typing import Any

from prelit_compiler.frontend import services
from prelit_compiler.frontend.attributes import get_attribute
from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.tables import method, routine
from prelit_compiler.library.containers import sets  # noqa: F401 (views act as sets)
from prelit_compiler.library.containers.common import in_place, method_of, routine_of
from prelit_compiler.library.containers.hash_tables import (
    KEY,
    VALUE,
    find,
    pop_last,
    remove_at,
    store,
)
from prelit_compiler.library.containers.item_types import (
    Parts,
    admit,
    new_container,
    share_a_type,
    type_of,
)
from prelit_compiler.library.containers.table_views import has_entry
from prelit_compiler.library.containers.templates import Template, run_template
from prelit_compiler.library.memory.primitives import out_of_line
from prelit_compiler.types.heap import Dict, Held, TypedDict
from prelit_compiler.types.values import NONE, Typed, compound, static

DIALECT = Dialect.MACHINE
SPECIALISES = False

_COLLECT = Template(
    "KEY, VALUE = ITEM\nRESULT[KEY] = VALUE", "return RESULT", beginning="RESULT = {}"
)
_FROM_KEYS = _COLLECT._replace(step="RESULT[ITEM] = VALUE")


# Making dicts


def _new_dict(frame: Frame, *kinds: Parts) -> Typed:
    return new_container(frame, TypedDict if frame.dialect.is_numba else Dict, *kinds)


@method(services.dict_display)
def _display(frame: Frame, pairs: Typed) -> Typed:
    if frame.dialect.is_numba and _is_literal([pair.members for pair in pairs.members]):
        return frame.apply(services.literal_dict, pairs)
    kinds = (tuple(each.type for each in pair.members) for pair in pairs.members)
    result = _new_dict(frame, *dict.fromkeys(kinds))
    frame.displays[result.leaf] = pairs
    if len(pairs.members) == 1:
        frame.apply(_set, result, *pairs.members[0].members)
    elif pairs.members:  # through a list, so that the code of an insertion is there only once
        admitted = [frame.apply(admit, result, *pair.members) for pair in pairs.members]
        frame.apply(_set_each, result, frame.apply(list, compound("tuple", admitted)))
    return result


def _is_literal(pairs: list[list[Typed]]) -> bool:
    has_names = all(isinstance(key.object, str) for key, _ in pairs)
    return has_names and not share_a_type(value for _, value in pairs)


@method(dict)
@method(dict, GeneratorType)
def _dict(frame: Frame, source: Typed | None = None, /, **named: Typed) -> Typed:
    if source is None:
        return _display(frame, _as_pairs(named))
    if issubclass(source.type.cls, Dict):
        result = _merge(frame, source)
    else:
        result = run_template(frame, _COLLECT, _pairs_of(frame, source))
    _update(frame, result, **named)
    return result


def _pairs_of(frame: Frame, source: Typed) -> Typed:
    """Anything but a dict is taken to be pairs already."""
    if source.type.cls is Held:
        raise frame.error("it is not known at compile time whether this object is a dict")
    if source.type.python_class is not dict:
        return source
    return frame.inference.call(frame, get_attribute(frame, source, "items"), [])


def _as_pairs(named: dict[str, Typed]) -> Typed:
    return compound("tuple", [compound("tuple", [static(x), named[x]]) for x in named])


@method(services.dict_from_keys)
def _from_keys(frame: Frame, keys: Typed, value: Typed = NONE, /) -> Typed:
    return run_template(frame, _FROM_KEYS, keys, VALUE=value)


@method(operator.or_, Dict, Dict)
def _merge(frame: Frame, *tables: Typed) -> Typed:
    result = _new_dict(frame, *(type_of(each).parts for each in tables))
    for each in tables:
        _update(frame, result, each)
    return result


method_of(Dict, "copy")(lambda frame, table, /: _merge(frame, table))


@method_of(Dict, "update")
def _update(frame: Frame, table: Typed, source: Typed | None = None, /, **named: Typed) -> Typed:
    if source is not None:
        frame.apply(_set_each, table, _pairs_of(frame, source))
    for pair in _as_pairs(named).members:
        frame.apply(_set, table, *pair.members)
    return NONE


method(operator.ior, Dict)(partial(in_place, dict.update))


@out_of_line
def _set_each(table: Any, pairs: Any) -> None:
    for key, value in pairs:
        _set(table, key, value)


# Items


@routine(operator.setitem, Dict)
def _set(table: Any, key: Any, value: Any, /) -> None:
    key, value = admit(table, key, value)
    store(table, key, value, True)


@routine_of(Dict, "setdefault")
def setdefault(table: Any, key: Any, default: Any = None, /) -> Any:
    key, default = admit(table, key, default)
    position = store(table, key, default, False)
    return table.entries[position][VALUE]


def _position(table: Any, key: Any) -> int:
    position = find(table, key)
    if position < 0:
        raise KeyError(key)
    return position


@routine(operator.getitem, Dict)
def _get(table: Any, key: Any, /) -> Any:
    position = _position(table, key)
    return table.entries[position][VALUE]


@routine_of(Dict, "get")
def get(table: Any, key: Any, default: Any = None, /) -> Any:
    position = find(table, key)
    return default if position < 0 else table.entries[position][VALUE]


@routine(operator.delitem, Dict)
def _delete(table: Any, key: Any, /) -> None:
    remove_at(table, _position(table, key))


@routine_of(Dict, "pop")
def pop(table: Any, key: Any, /, *default: Any) -> Any:
    position = find(table, key) if default else _position(table, key)
    if default and position < 0:
        (value,) = default
        return value
    value = table.entries[position][VALUE]
    remove_at(table, position)
    return value


@routine_of(Dict, "popitem")
def popitem(table: Any, /) -> Any:
    if not table:
        raise KeyError("popitem(): dictionary is empty")
    entry = pop_last(table)
    return entry[KEY], entry[VALUE]


@routine(operator.eq, Dict, Dict)
@out_of_line
def _equal(first: Any, second: Any, /) -> bool:
    if len(first) != len(second):
        return False
    for key, value in first.items():
        if not has_entry(second, key, value):
            return False
    return True
