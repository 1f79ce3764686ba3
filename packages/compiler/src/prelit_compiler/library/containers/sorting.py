"""`sorted` and `list.sort`, by a stable merge sort, and `operator`'s key functions."""

from __future__ import annotations

import operator
from functools import partial, reduce
from types import GeneratorType
from typing import Any

from prelit_compiler.frontend.attributes import bound_method, get_attribute
from prelit_compiler.frontend.calls import operate
from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.tables import intrinsic, method, routine
from prelit_compiler.library.containers.equality import has_nan
from prelit_compiler.library.containers.item_types import like
from prelit_compiler.library.containers.list_routines import reverse as turn_round
from prelit_compiler.library.memory.primitives import new_buffer, out_of_line
from prelit_compiler.library.scalars.primitives import give_up
from prelit_compiler.types.compounds import Compound
from prelit_compiler.types.heap import List
from prelit_compiler.types.numbers import INT
from prelit_compiler.types.values import NONE, Typed, compound, weak_bool, weak_int

DIALECT = Dialect.MACHINE
SPECIALISES = False

#: Runs of this length are sorted by insertion, and then merged.
_RUN = 8
_FALSE = weak_bool(False)


@method(sorted)
@method(sorted, GeneratorType)
def _sorted(
    frame: Frame, iterable: Typed, /, *, key: Typed = NONE, reverse: Typed = _FALSE
) -> Typed:
    result = frame.apply(list, iterable)
    frame.apply(list.sort, result, key=key, reverse=reverse)
    return result


@routine(list.sort, List)
def sort(items: Any, /, *, key: Any = None, reverse: Any = False) -> None:
    if key is not None:
        _sort_by(items, key, bool(reverse))
    elif reverse:
        _merge_sort(items, False, True)
    else:
        _merge_sort(items, False, False)


@out_of_line
def _sort_by(items: Any, key: Any, is_descending: bool) -> None:
    """As in Python, the list seems empty to the key function, which must leave it so."""
    taken = like(items)
    _exchange(items, taken)
    try:
        pairs = [(key(item), item) for item in taken]
        _merge_sort(pairs, True, is_descending)
        for position, pair in enumerate(pairs):
            taken.buffer[position] = pair[1]
    finally:
        _exchange(items, taken)
    if taken.capacity:
        raise ValueError("list modified during sort")


def _exchange(first: Any, second: Any) -> None:
    first.buffer, second.buffer = second.buffer, first.buffer
    first.length, second.length = second.length, first.length
    first.capacity, second.capacity = second.capacity, first.capacity


def _merge_sort(items: Any, has_keys: bool, is_descending: bool) -> None:
    """Turning the list round before and after keeps equal items in their order."""
    if len(items) < 2:
        return
    if is_descending:
        turn_round(items)
    _sort_ascending(items, has_keys)
    if is_descending:
        turn_round(items)


def _key(item: Any, has_keys: bool) -> Any:
    return item[0] if has_keys else item


@out_of_line
def _sort_ascending(items: Any, has_keys: bool) -> None:
    """It works in buffers of its own, so a comparison that raises leaves the list whole."""
    length = items.length
    source, target = new_buffer(items.buffer, length), new_buffer(items.buffer, length)
    for position in range(length):
        item, place = items.buffer[position], position
        if has_nan(_key(item, has_keys)):
            give_up(ValueError, "a NaN has no place in the order, so these items cannot be sorted")
        while place & (_RUN - 1) and _key(item, has_keys) < _key(source[place - 1], has_keys):
            source[place] = source[place - 1]
            place -= 1
        source[place] = item
    width = _RUN
    while width < length:
        start = 0
        while start < length:
            middle, end = min(start + width, length), min(start + 2 * width, length)
            _merge(source, target, start, middle, end, has_keys)
            start = end
        source, target, width = target, source, 2 * width
    items.buffer, items.capacity = source, length


def _merge(source: Any, target: Any, start: int, middle: int, end: int, has_keys: bool) -> None:
    left, right, place = start, middle, start
    while left < middle and right < end:
        takes_right = int(bool(_key(source[right], has_keys) < _key(source[left], has_keys)))
        # Arithmetic, since the processor cannot predict a branch here.
        target[place] = source[left + (right - left) * takes_right]
        left, right, place = left + 1 - takes_right, right + takes_right, place + 1
    rest = left if left < middle else right
    for offset in range(end - place):
        target[place + offset] = source[rest + offset]


# Key functions. Each is a method, whose first argument says what it gets.


@method(operator.itemgetter)
def _item_getter(frame: Frame, first: Typed, /, *others: Typed) -> Typed:
    """Sorting takes ints as data, so a constant that may index a tuple goes in the type."""
    keys = [first, *others]
    keys = [
        compound("constant", [], x.constant) if x.type is INT and x.constant is not None else x
        for x in keys
    ]
    return bound_method(_get_items, compound("tuple", keys))


@intrinsic
def _get_items(frame: Frame, keys: Typed, owner: Typed, /) -> Typed:
    found = []
    for key in keys.members:
        if isinstance(key.type, Compound) and key.kind == "constant":
            key = weak_int(key.type.tag)
        found.append(operate(frame, operator.getitem, owner, key))
    return found[0] if len(found) == 1 else compound("tuple", found)


@method(operator.attrgetter)
def _attribute_getter(frame: Frame, first: Typed, /, *others: Typed) -> Typed:
    if not all(isinstance(each.object, str) for each in (first, *others)):
        raise frame.error("attrgetter() needs names that are constants")
    return bound_method(_get_attributes, compound("tuple", [first, *others]))


@intrinsic
def _get_attributes(frame: Frame, names: Typed, owner: Typed, /) -> Typed:
    get = partial(get_attribute, frame)
    found = [reduce(get, name.object.split("."), owner) for name in names.members]
    return found[0] if len(found) == 1 else compound("tuple", found)
