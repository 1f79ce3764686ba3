"""Build a plan: a table of instructions that checks a launch and packs its buffer.

Shared native code runs the table, so guards and arguments cost nanoseconds and no compile.
`structs` lists the instructions. A *source* names an object in them: by its address, or if it is
negative by the register that will hold it.
"""

from __future__ import annotations

import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from prelit.runtime import structs as s
from prelit.runtime.loader import python_function
from prelit.runtime.structs import MAXIMUM_WORKGROUP, OBJECT_HEADER, TUPLE_ITEMS
from prelit_abi import WORD
from prelit_cache.edges import MISSING

Callback = Callable[[int, int], Any]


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

    __slots__ = ("a", "b", "opcode", "source")

    def __init__(self, opcode: int, source: int, a: int = 0, b: int = 0) -> None:
        self.opcode, self.source, self.a, self.b = opcode, source, a, b

    @property
    def comes_with_launch(self) -> bool:
        """Whether it reads an argument, or from an object that no guard has fixed."""
        return self.opcode == s.KEYWORD or self.source < 0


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

    def finish(self, runner: Runner, messages: tuple[Any, ...]) -> tuple[Any, ...]:
        """Return the plan as the launcher takes it."""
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
        self.words += opcode, source, a, b, c, d, e
        self._register += 1
        return ~self._register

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

    def expect_identical(self, access: Access, value: object) -> None:
        if access.opcode == s.BORROW:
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
        elif isinstance(value, int | str | np.integer):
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
        return self.call_access(s.BORROW, function, self.address(namespace), key)

    def item(self, source: int, container: object, key: Any) -> Access:
        if isinstance(container, tuple):
            return Access(s.LOAD, source, TUPLE_ITEMS + WORD * key)
        return self.call_access(s.FETCH, "PyObject_GetItem", source, key)

    def dtype(self, dtype: np.dtype[Any]) -> int:
        # The names of a structured dtype can be changed in place, so compare with a copy.
        return self.address(dtype if dtype.names is None else dtype.newbyteorder("|"))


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
            case ("number", name) if not name.startswith(("complex", "narrow", "unsigned")):
                cls = {"int": int, "float": float}.get(name) or getattr(np, name)
                fields = [number, id(cls), 0, 0]
    return fields
