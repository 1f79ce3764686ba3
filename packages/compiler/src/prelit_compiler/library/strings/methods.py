"""The methods of strings. Each has a native form for its usual arguments, or else calls Python."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from prelit_abi import boundary
from prelit_compiler.frontend.attributes import bound_method, get_attribute
from prelit_compiler.frontend.capture import ask_for_data
from prelit_compiler.frontend.conversions import as_index
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.instances import IS_HOST_CODE
from prelit_compiler.frontend.tables import method
from prelit_compiler.library.containers.item_types import new_container
from prelit_compiler.library.strings import (  # noqa: F401 (the routines use the operators)
    inline_routines,
    list_routines,
    operators,
    searching_routines,
)
from prelit_compiler.library.strings.conversions import ask_python
from prelit_compiler.library.strings.python_routines import python_int, python_string
from prelit_compiler.library.strings.searching_routines import DIGIT, LOWER, OTHER, SPACE, UPPER
from prelit_compiler.library.strings.views import (
    as_string,
    constant_string,
    is_string,
    length_of,
    require_host_code,
)
from prelit_compiler.types.heap import List
from prelit_compiler.types.numbers import INT, PYTHON_BOOL
from prelit_compiler.types.objects import STRING
from prelit_compiler.types.values import DYNAMIC, NONE, Typed, compound, literal, weak_int

#: Takes the frame, the string and the other arguments. It gives None if those are unusual.
Native = Callable[[Frame, Typed, Sequence[Typed]], Typed | None]

#: The class of each method's result.
RESULTS: dict[str, type] = {
    name: cls
    for cls, names in {
        str: "capitalize casefold center expandtabs format join ljust lower lstrip removeprefix "
        "removesuffix replace rjust rstrip strip swapcase title upper zfill",
        bool: "endswith isalnum isalpha isascii isdecimal isdigit isidentifier islower isnumeric "
        "isprintable isspace istitle isupper startswith",
        int: "count find index rfind rindex",
        tuple: "partition rpartition",
        list: "rsplit split splitlines",
    }.items()
    for name in names.split()
}
#: No method makes a long constant out of arguments up to this size.
_LARGEST_FOLDED = 1000


def _is_index(value: Typed) -> bool:
    return value.kind in ("i", "u") or value.type is PYTHON_BOOL


def _plain(routine: Any, count: int) -> Native:
    """For a method that takes so many strings."""

    def native(frame: Frame, string: Typed, arguments: Sequence[Typed]) -> Typed | None:
        if len(arguments) != count or not all(map(is_string, arguments)):
            return None
        return frame.apply(routine, string, *(as_string(frame, each) for each in arguments))

    return native


def _search(routine: Any, takes_tuples: bool = False) -> Native:
    """For a method that takes what it looks for, and then optional bounds."""

    def native(frame: Frame, string: Typed, arguments: Sequence[Typed]) -> Typed | None:
        if not 1 <= len(arguments) <= 3:
            return None
        wanted, *given = arguments
        is_tuple = takes_tuples and wanted.kind == "tuple" and not wanted.is_list
        choices = wanted.members if is_tuple else [wanted]
        if not all(map(is_string, choices)):
            return None
        bounds = [weak_int(0), weak_int(length_of(string))]
        for position, bound in enumerate(given):
            if _is_index(bound):
                bounds[position] = weak_int(as_index(frame, bound))
            elif bound.object is not None:
                return None
        choices = [as_string(frame, each) for each in choices]
        wanted = compound("tuple", choices) if takes_tuples else choices[0]
        return frame.apply(routine, string, wanted, *bounds)

    return native


def _strip(routine: Any) -> Native:
    def native(frame: Frame, string: Typed, arguments: Sequence[Typed]) -> Typed | None:
        if [each.type for each in arguments] in ([], [NONE.type]):
            return frame.apply(routine, string, NONE)
        return _plain(routine, 1)(frame, string, arguments)

    return native


def _in_ascii(routine: Any, name: str, *numbers: int) -> Native:
    """For a method without arguments, whose routine calls Python for other characters."""

    def native(frame: Frame, string: Typed, arguments: Sequence[Typed]) -> Typed | None:
        if arguments:
            return None
        return frame.apply(routine, string, constant_string(frame, name), *map(weak_int, numbers))

    return native


def _only(name: str, kinds: int) -> Native:
    others = (LOWER | UPPER | DIGIT | SPACE | OTHER) & ~kinds
    return _in_ascii(inline_routines.has_kinds, name, kinds, others)


def _replace(frame: Frame, string: Typed, arguments: Sequence[Typed]) -> Typed | None:
    if len(arguments) != 3 or not _is_index(arguments[2]):
        return _plain(inline_routines.replace, 2)(frame, string, arguments)
    if not all(map(is_string, arguments[:2])):
        return None
    old, new = (as_string(frame, each) for each in arguments[:2])
    count = weak_int(as_index(frame, arguments[2]))
    return frame.apply(inline_routines.replace, string, old, new, count)


def _split(frame: Frame, string: Typed, arguments: Sequence[Typed]) -> Typed | None:
    separator, limit, *others = *arguments, *[NONE, weak_int(-1)][len(arguments) :]
    if others or not _is_index(limit) or not (is_string(separator) or separator.object is None):
        return None
    words, limit = _new_list(frame), weak_int(as_index(frame, limit))
    if separator.object is None:
        frame.apply(list_routines.split_at_spaces, words, string, limit)
    else:
        frame.apply(list_routines.split, words, string, as_string(frame, separator), limit)
    return words


def _new_list(frame: Frame) -> Typed:
    """It is made in the caller's frame, so that each call can widen its own."""
    frame.built_in_method(list)  # which loads the methods of lists
    return new_container(frame, List, (STRING,))


def _join(frame: Frame, string: Typed, arguments: Sequence[Typed]) -> Typed | None:
    return frame.apply(inline_routines.join, string, *arguments) if len(arguments) == 1 else None


_NATIVE: dict[str, Native] = {
    "count": _search(searching_routines.count),
    "endswith": _search(searching_routines.ends_with, takes_tuples=True),
    "find": _search(searching_routines.find),
    "index": _search(searching_routines.index),
    "isalnum": _only("isalnum", LOWER | UPPER | DIGIT),
    "isalpha": _only("isalpha", LOWER | UPPER),
    "isascii": _plain(inline_routines.is_ascii, 0),
    "isdecimal": _only("isdecimal", DIGIT),
    "isdigit": _only("isdigit", DIGIT),
    "islower": _in_ascii(inline_routines.has_kinds, "islower", LOWER, UPPER),
    "isnumeric": _only("isnumeric", DIGIT),
    "isspace": _only("isspace", SPACE),
    "isupper": _in_ascii(inline_routines.has_kinds, "isupper", UPPER, LOWER),
    "join": _join,
    "lower": _in_ascii(inline_routines.change_case, "lower", *b"AZ", ord("a") - ord("A")),
    "lstrip": _strip(searching_routines.strip_start),
    "partition": _plain(inline_routines.partition, 1),
    "removeprefix": _plain(inline_routines.remove_prefix, 1),
    "removesuffix": _plain(inline_routines.remove_suffix, 1),
    "replace": _replace,
    "rfind": _search(searching_routines.find_last),
    "rindex": _search(searching_routines.last_index),
    "rpartition": _plain(inline_routines.partition_from_end, 1),
    "rstrip": _strip(searching_routines.strip_end),
    "split": _split,
    "startswith": _search(searching_routines.starts_with, takes_tuples=True),
    "strip": _strip(inline_routines.strip),
    "upper": _in_ascii(inline_routines.change_case, "upper", *b"az", ord("A") - ord("a")),
}


def _foldable(value: Typed) -> Any:
    """A small constant, or DYNAMIC. Beyond ASCII, an answer may depend on Python's version."""
    if value.kind == "tuple" and not value.is_list:
        items = tuple(map(_foldable, value.members))
        return DYNAMIC if DYNAMIC in items else items
    if value.type is INT and value.constant is not None:
        return value.constant if abs(value.constant) <= _LARGEST_FOLDED else DYNAMIC
    constant = value.object
    is_small = type(constant) is str and constant.isascii() and len(constant) <= _LARGEST_FOLDED
    return constant if is_small else DYNAMIC


def _call(name: str, frame: Frame, string: Typed, /, *arguments: Typed, **keywords: Typed) -> Typed:
    require_host_code(frame, getattr(str, name), string, *arguments)
    for each in (string, *arguments):
        ask_for_data(frame, each)
    constants = list(map(_foldable, (string, *arguments)))
    can_fold = name != "format" and RESULTS[name] is not list
    if can_fold and DYNAMIC not in constants and not keywords:
        with suppress(TypeError, ValueError):  # the running code raises those
            return literal(getattr(str, name)(*constants))
    string = as_string(frame, string)
    if name in _NATIVE and not keywords and (result := _NATIVE[name](frame, string, arguments)):
        return result
    if RESULTS[name] is tuple:
        raise frame.error(f"{name}() takes one string")
    request = constant_string(frame, " ".join([name, *keywords]))
    values = request, string, *arguments, *keywords.values()
    if RESULTS[name] is list:
        words = _new_list(frame)
        frame.apply(list_routines.extend_from_python, words, *values)
        return words
    reader = python_string if RESULTS[name] is str else python_int
    result = ask_python(frame, reader, boundary.call_method, *values)
    return frame.apply(bool, result) if RESULTS[name] is bool else result


for _name in RESULTS:
    method(getattr(str, _name), str)(partial(_call, _name))


@method(get_attribute, str)
def _get_method(frame: Frame, string: Typed, name: str) -> Typed | None:
    if name not in RESULTS or not is_string(string) or not frame.setting(IS_HOST_CODE):
        return None
    return bound_method(getattr(str, name), string)
