"""Build a plan: a table of instructions that checks a launch and packs its buffer.

Shared native code runs the table, so guards and arguments cost nanoseconds and no compile.
`structs` lists the instructions. A *source* names an object in them: by its address, or if it is
negative by the register that will hold it.

The guards on what does not come with the launch are in a second table, the plan's `Environment`.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterable
from ctypes import addressof, c_char
from itertools import chain
from types import CellType
from typing import Any

import numpy as np

from prelit.runtime import HAS_WATCHERS, epoch_address, owning_lookup, watch_dict, watch_functions
from prelit.runtime import structs as s
from prelit.runtime.loader import python_function
from prelit.runtime.structs import MAXIMUM_WORKGROUP, OBJECT_HEADER, TUPLE_ITEMS
from prelit_abi import WORD
from prelit_cache.edges import MISSING

Callback = Callable[[int, int], Any]

#: Watchers cost the whole process a little. Plans do without them up to so many look-ups in dicts,
#: and so many fields of functions, which take about as long.
_UNWATCHED_ITEMS, _UNWATCHED_FIELDS = 6, 48
#: A key that was deleted leaves a gap in its dict, and the run of neighbours around that is slow.
_LONGEST_RUN = 64
#: No counter ever has this value.
_NO_COUNT = -1


class Runner:
    """How a back-end runs one specialisation, once the buffer is packed and the groups are sized.

    With an `entry`, that native function runs the groups, on the threads of `pool`. Without one,
    the launcher calls `callback(SUBMIT, buffer address)`, with the GIL and for an empty range too,
    and the launch returns or raises what that does. The buffer, and the `spare_words` before it
    that the callback may fill, last until it returns. Its `pool` may be a device's `Replay`.

    An automatic group is a power of two: the size that gives `wanted_groups` groups, but from
    `least_automatic` to `largest_automatic` items. It fills the last axis first, or with a
    `tile_width` only that much of it. With a `spread_width`, the least size holds for the last
    axis alone, and a range that one group would hold is split at that width, or into single items
    if it has only a few. No group may have over `largest_group` items.
    """

    def __init__(
        self,
        callback: Callback,
        *,
        entry: int = 0,
        pool: int = 0,
        spare_words: int = 0,
        least_automatic: int = 1,
        wanted_groups: int = 256,
        largest_automatic: int = 1024,
        tile_width: int = 0,
        spread_width: int = 0,
        largest_group: int = MAXIMUM_WORKGROUP,
    ) -> None:
        self.callback = callback
        self.largest_group = largest_group = min(largest_group, MAXIMUM_WORKGROUP)
        self.header = header = [0] * s.PLAN_HEADER
        header[s.PLAN_ENTRY] = entry
        header[s.PLAN_POOL] = pool
        header[s.PLAN_SPARE] = spare_words
        header[s.PLAN_LEAST_AUTOMATIC] = max(least_automatic, 1)
        header[s.PLAN_WANTED_GROUPS] = max(wanted_groups, 1)
        header[s.PLAN_LARGEST_AUTOMATIC] = _round_down(min(largest_automatic, largest_group))
        header[s.PLAN_TILE_WIDTH] = tile_width
        header[s.PLAN_SPREAD_WIDTH] = spread_width
        header[s.PLAN_LARGEST_GROUP] = largest_group


def _round_down(number: int) -> int:
    """To a power of two."""
    return 1 << number.bit_length() - 1


class Access:
    """An instruction that would read a value, and has not been emitted yet."""

    __slots__ = ("a", "b", "opcode", "place", "source")

    def __init__(self, opcode: int, source: int, a: int = 0, b: int = 0) -> None:
        self.opcode, self.source, self.a, self.b = opcode, source, a, b
        #: If the environment table can guard the value: a dict and a key, or a cell and None.
        self.place: tuple[Any, Any] | None = None

    @property
    def comes_with_launch(self) -> bool:
        """Whether it reads an argument, or from an object that no guard has fixed."""
        return self.opcode == s.KEYWORD or self.source < 0


class Environment:
    """The guards on namespaces, functions and cells that a plan keeps alive, each once.

    A launch skips those whose *counter* shows that nothing has changed since they last held. That
    is the epoch which the launcher's watchers raise, or on CPython 3.11 a dict's own version.
    """

    def __init__(self) -> None:
        #: By a dict's id, the dict, and the address of each key's value or else 0.
        self._dicts: dict[int, tuple[dict[Any, Any], dict[Any, int]]] = {}
        #: By a function's address and the offset of a field, the word that lies there.
        self._fields: dict[tuple[int, int], int] = {}
        #: The same by address, for the contents of cells. Nothing tells of their changes.
        self._cells: dict[int, int] = {}
        #: Set if something changed while the edges were followed. The table then never holds.
        self.is_inconsistent = False

    def expect_item(self, namespace: dict[Any, Any], key: str, value: int) -> None:
        _, items = self._dicts.setdefault(id(namespace), (namespace, {}))
        self.is_inconsistent |= items.setdefault(key, value) != value

    def expect_field(self, function: int, offset: int, value: int) -> None:
        self.is_inconsistent |= self._fields.setdefault((function, offset), value) != value

    def expect_cell(self, cell: int, value: int) -> None:
        self.is_inconsistent |= self._cells.setdefault(cell + s.CELL_CONTENTS, value) != value

    def table(self, kept: list[object]) -> bytearray:
        """The launcher writes to it. `kept` gets the keys whose addresses it holds."""
        always = _record(s.WORDS, [epoch_address(), _NO_COUNT]) if self.is_inconsistent else []
        watched: list[int] = []
        places: list[tuple[int, int]] = []
        is_large = sum(len(items) for _, items in self._dicts.values()) > _UNWATCHED_ITEMS
        for namespace, items in self._dicts.values():
            kept += items
            if not HAS_WATCHERS:
                version = id(namespace) + s.DICT_VERSION
                always += _record(s.SECTION, _runs_of_items(namespace, items, kept), version)
            elif is_large and watch_dict(namespace):
                watched += _items_record(s.ITEMS, namespace, items.items())
                places += [(id(namespace), hash(key)) for key in items]
            else:
                always += _items_record(s.ITEMS, namespace, items.items())
        words, watched_words = dict(self._cells), {}
        watches_functions = len(self._fields) > _UNWATCHED_FIELDS and watch_functions()
        for (function, offset), value in self._fields.items():
            # On CPython 3.11, C code can set the defaults without the launcher's hearing of it.
            if watches_functions and (HAS_WATCHERS or offset == s.FUNCTION_CODE):
                watched_words[function + offset] = value
                places.append((function, 0))
            else:
                words[function + offset] = value
        if places:
            watched += _record(s.WORDS, _flat(watched_words.items()))
            watched += _record(s.PLACES, _flat(places))
        always += _record(s.WORDS, _flat(words.items()))
        table = always + (_record(s.SECTION, watched, epoch_address()) if watched else [])
        return bytearray(struct.pack(f"{len(table)}q", *table))


def _record(kind: int, content: list[int], subject: int = 0) -> list[int]:
    memo = _NO_COUNT if kind == s.SECTION else 0
    return [kind, len(content), subject, memo, *content] if content else []


def _flat(pairs: Iterable[tuple[int, int]]) -> list[int]:
    return list(chain.from_iterable(pairs))


def _items_record(kind: int, namespace: object, items: Iterable[tuple[str, int]]) -> list[int]:
    words = [word for key, value in items for word in (id(key), value)]
    return _record(kind, words, id(namespace))


def _runs_of_items(
    namespace: dict[Any, Any], items: dict[Any, int], kept: list[object]
) -> list[int]:
    """Records that stay cheap without watchers, in a namespace such as `__main__`.

    That changes between any two launches, so its version saves nothing. But helpers mostly lie
    next to one another in it, and a whole run of them is compared at once.
    """
    if len(items) <= _UNWATCHED_ITEMS:
        return _items_record(s.ITEMS, namespace, items.items())
    others = dict(items)
    runs: list[list[tuple[str, int]]] = [[]]
    for key in list(dict.keys(namespace)):
        is_guarded = type(key) is str and others.get(key)
        if runs[-1] and (not is_guarded or len(runs[-1]) == _LONGEST_RUN):
            runs.append([])
        if is_guarded:
            kept.append(key)  # the dict's own, as runs are compared by their addresses
            runs[-1].append((key, others.pop(key)))
    records = [word for run in runs for word in _items_record(s.NEIGHBOURS, namespace, run)]
    return records + _items_record(s.ITEMS, namespace, others.items())


class PlanBuilder:
    """The instructions of one plan, for a range with `rank` axes. A subclass adds them."""

    def __init__(self, rank: int, has_automatic_groups: bool, buffer_words: int) -> None:
        self.words: list[int] = []
        #: The objects whose addresses the table holds.
        self.kept: list[object] = []
        #: Equal for plans that serve the same launches until something is rebound.
        self.shape: list[object] = [has_automatic_groups]
        self._header = {
            s.PLAN_RANK: rank,
            s.PLAN_AUTOMATIC: has_automatic_groups,
            s.PLAN_BUFFER: buffer_words,
        }
        self._register = len(s.GIVEN) - 1  # the last that is taken
        self.environment = Environment()
        self._environment_check: int | None = None  # where that instruction starts in the words

    def finish(self, runner: Runner, messages: tuple[Any, ...]) -> tuple[Any, ...]:
        """Return the plan as the launcher takes it."""
        if (start := self._environment_check) is not None:
            self.kept.append(table := self.environment.table(self.kept))
            address = addressof(c_char.from_buffer(table))
            self.words[start + s.SOURCE : start + s.OPERANDS + 1] = address, address + len(table)
        words = runner.header + self.words
        for position, word in self._header.items():
            words[position] = word
        words[s.PLAN_LENGTH] = len(self.words) // s.INSTRUCTION_WORDS
        words[s.PLAN_RESULT_MESSAGE : s.PLAN_HEADER] = _result_words(messages)
        return struct.pack(f"{len(words)}q", *words), runner.callback, self.kept, self.shape

    def emit(
        self, opcode: int, source: int, a: int = 0, b: int = 0, c: int = 0, d: int = 0, e: int = 0
    ) -> int:
        """Add an instruction, and return the source that names its result."""
        if s.IS_FREE_THREADED and opcode == s.BORROW:
            a = owning_lookup(a)
        self.words += opcode, source, a, b, c, d, e
        self._register += 1
        return ~self._register

    def check_environment(self) -> None:
        """Check it at this point, unless an earlier one does. Its guards may be added later."""
        if self._environment_check is None:
            self._environment_check = len(self.words)
            self.emit(s.EXPECT_ENVIRONMENT, 0)

    def read(self, access: Access) -> int:
        return self.emit(access.opcode, access.source, access.a, access.b)

    def address(self, value: object) -> int:
        self.kept.append(value)
        return 0 if value is MISSING else id(value)

    def expect_type(self, source: int, value: object) -> None:
        self.shape.append(type(value))
        self.emit(s.EXPECT_TYPE, source, self.address(type(value)))
        if isinstance(value, tuple):
            self.emit(s.EXPECT_WORD, source, OBJECT_HEADER, len(value))

    def expect_call(self, function: str, source: int, result: int) -> None:
        self.emit(s.EXPECT_CALL, source, python_function(function), 0, result)

    def expect_field(self, function: int, offset: int, value: object) -> None:
        """Of a Python function, where None stands for a field that is empty."""
        address = 0 if value is None else self.address(value)
        if function < 0:
            self.emit(s.EXPECT_WORD, function, offset, address)
        else:
            self.environment.expect_field(function, offset, address)

    def expect_identical(self, access: Access, value: object) -> None:
        if access.place is not None:
            owner, key = access.place
            if key is None:
                self.environment.expect_cell(id(owner), self.address(value))
            else:
                self.environment.expect_item(owner, key, self.address(value))
        elif access.opcode == s.BORROW:
            self.emit(s.EXPECT_CALL, access.source, access.a, access.b, self.address(value))
        elif access.opcode == s.LOAD:
            self.emit(s.EXPECT_WORD, access.source, access.a, self.address(value))
        else:
            self.emit(s.EXPECT, self.read(access), self.address(value))

    def expect_constant(self, source: int, value: object) -> None:
        if type(value) is float:  # by its bits, since 0.0 == -0.0
            self.expect_type(source, value)
            self.emit(
                s.EXPECT_WORD, source, OBJECT_HEADER, *struct.unpack("q", struct.pack("d", value))
            )
        elif isinstance(value, np.dtype):
            self.expect_type(source, value)
            self.emit(s.EXPECT_EQUAL, source, self.dtype(value))
        elif isinstance(value, int | str | np.integer) and not isinstance(value, np.timedelta64):
            self.expect_type(source, value)
            self.emit(s.EXPECT_EQUAL, source, self.address(value))
        else:
            self.emit(s.EXPECT, source, self.address(value))

    def call_access(self, opcode: int, function: str, source: int, key: object) -> Access:
        return Access(opcode, source, python_function(function), self.address(key))

    def in_dict(self, namespace: Any, key: object) -> Access:
        # The first function is faster, but may leave an exception set when it returns null. So it
        # serves only where null fails the guard.
        is_found = namespace is not None and dict.__contains__(namespace, key)
        function = "PyDict_GetItemWithError" if is_found else "PyDict_GetItem"
        access = self.call_access(s.BORROW, function, self.address(namespace), key)
        access.place = None if namespace is None else (namespace, key)
        return access

    def in_cell(self, cell: CellType) -> Access:
        access = self.call_access(s.FETCH, "PyCell_Get", self.address(cell), None)
        access.place = cell, None
        return access

    def item(self, source: int, container: object, key: Any) -> Access:
        if isinstance(container, tuple):
            return Access(s.LOAD, source, TUPLE_ITEMS + WORD * key)
        return self.call_access(s.FETCH, "PyObject_GetItem", source, key)

    def dtype(self, dtype: np.dtype[Any]) -> int:
        # The names of a structured dtype can be changed in place, so compare with a copy.
        return self.address(dtype if dtype.names is None else dtype.newbyteorder("|"))


#: How the names of those numbers start that are more than their class and one word.
_BUILT_IN_PYTHON = "complex", "narrow", "unsigned", "datetime", "timedelta"


def _result_words(messages: tuple[Any, ...]) -> list[int]:
    """Say how native code builds a function's result, if it is None, a number of one word,
    or an object that the function has made.

    The words are those from PLAN_RESULT_MESSAGE on.
    """
    fields = [s.NO_MESSAGE, 0, 0, 0]
    for number, (action, _, pieces, _) in enumerate(messages):
        match pieces[0] if action == "return" else None:
            case ("object", "builtins:None"):
                fields = [number, 0, id(None), id(None)]
            case ("python",):
                fields = [number, id(object), 0, 0]
            case ("number", "bool"):
                fields = [number, 0, id(False), id(True)]
            case ("number", "bool_"):
                fields = [number, 0, id(np.False_), id(np.True_)]
            case ("number", name) if not name.startswith(_BUILT_IN_PYTHON):
                cls = {"int": int, "float": float}.get(name) or getattr(np, name)
                fields = [number, id(cls), 0, 0]
    return fields
