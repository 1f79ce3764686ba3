"""Turn a specialisation's edges into a *plan*: a table that checks a launch and packs its buffer.

Shared native code runs the table, so guards and arguments cost nanoseconds and no compile. An
instruction is `INSTRUCTION_WORDS` words: an opcode, a source, and operands a to e. A source is an
object's address, or if negative the register ~source. The first registers hold what the launch was
given, and instruction n leaves its result in register `len(GIVEN) + n`.
"""

from __future__ import annotations

import ctypes
import struct
from functools import cache
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from prelit.overloads import generation, matching_methods
from prelit_cache.edges import IDENTITY_KINDS, MISSING, Trail, default_position, find_cell
from prelit_compiler.specialisation import ADDRESS, WORD, Specialisation, lay_out
from prelit_compiler.values import CONSTANT, DATA_KINDS, extra_attributes

if TYPE_CHECKING:
    from prelit.call import Call

INSTRUCTION_WORDS = 7
OPCODES = range(12)
GIVEN = ARGUMENTS, KEYWORDS, NDRANGE, WORKGROUP, BACKEND = -1, -2, -3, -4, -5
(
    LOAD,  # the word at source + a
    BORROW,  # a(source, b), a borrowed reference, which the launch then holds
    FETCH,  # a(source, b), a new reference, or null if it fails
    EXPECT,  # source is a
    EXPECT_TYPE,  # source is an object of exactly the class a
    EXPECT_WORD,  # the word at source + a is b
    EXPECT_CALL,  # a(source, b) is c
    EXPECT_EQUAL,  # source == a
    PUT,  # buffer[a] = source
    PUT_WORD,  # buffer[a] = the word at source + b
    PUT_INTEGER,  # buffer[a] = int(source), if it fits
    PUT_ARRAY,  # from buffer[a]: dtype b, rank c, flags d; last stride e, or else not -e
) = OPCODES

# CPython's layout, in bytes.
OBJECT_HEADER = object.__basicsize__
TUPLE_ITEMS = tuple.__basicsize__
BYTES_DATA = bytes.__basicsize__ - 1
_ALIGNED, _WRITEABLE = 0x100, 0x400
_BY_IDENTITY = IDENTITY_KINDS | {"same", "named", "missing", "ambiguous"}


@cache
def python_function(name: str) -> int:
    return int.from_bytes(ctypes.pythonapi[name], "little")


#: An instruction that would read a value, not yet emitted: (opcode, source, a, b).
_Access = tuple[int, int, int, int]


class Plan:
    """Without `guarded`, the table serves only this call, whose edges were just replayed."""

    def __init__(self, call: Call, specialisation: Specialisation, trail: Trail, guarded: bool):
        self.words: list[int] = []
        #: The objects whose addresses the table holds.
        self.kept: list[object] = []
        #: Equal for plans that serve the same launches until something is rebound.
        self.shape: list[object] = [
            call.signature,
            call.routes,
            call.backend,
            call.workgroup is None,
        ]
        self._call = call
        self._written = specialisation.written
        self._positions, self.buffer_words = lay_out(trail.edges, len(call.ndrange))
        if guarded:
            self._guard_call()
            self._guard_edges(trail)
            return
        for position, size in enumerate(call.ndrange + (call.workgroup or ())):
            self._emit(PUT, size, position)
        for number in self._positions:
            self._put(number, self._address(trail.values[number]), trail)

    def _emit(self, opcode: int, source: int, *operands: int) -> int:
        """Add an instruction, and return the source that names its result."""
        register = len(GIVEN) + len(self.words) // INSTRUCTION_WORDS
        self.words += (opcode, source, *operands, 0, 0, 0, 0, 0)[:INSTRUCTION_WORDS]
        return ~register

    def _address(self, value: object) -> int:
        self.kept.append(value)
        return 0 if value is MISSING else id(value)

    def _expect_type(self, source: int, value: object) -> None:
        self.shape.append(type(value))
        self._emit(EXPECT_TYPE, source, self._address(type(value)))
        if isinstance(value, tuple):
            self._emit(EXPECT_WORD, source, OBJECT_HEADER, len(value))

    def _expect_call(self, function: str, source: int, result: int) -> None:
        self._emit(EXPECT_CALL, source, python_function(function), 0, result)

    def _expect_identical(self, access: _Access, value: object) -> None:
        opcode, source, a, b = access
        if opcode == BORROW:
            self._emit(EXPECT_CALL, source, a, b, self._address(value))
        elif opcode == LOAD:
            self._emit(EXPECT_WORD, source, a, self._address(value))
        else:
            self._emit(EXPECT, self._emit(*access), self._address(value))

    def _expect_constant(self, source: int, value: object) -> None:
        if type(value) is float:  # by its bits, since 0.0 == -0.0
            self._expect_type(source, value)
            self._emit(
                EXPECT_WORD, source, OBJECT_HEADER, *struct.unpack("q", struct.pack("d", value))
            )
        elif isinstance(value, int | str | np.dtype | np.integer):
            self._expect_type(source, value)
            self._emit(EXPECT_EQUAL, source, self._address(value))
        else:
            self._emit(EXPECT, source, self._address(value))

    def _call_access(self, opcode: int, function: str, source: int, key: object) -> _Access:
        return opcode, source, python_function(function), self._address(key)

    def _in_dict(self, namespace: object, key: object) -> _Access:
        return self._call_access(BORROW, "PyDict_GetItem", self._address(namespace), key)

    def _item(self, source: int, container: object, key: Any) -> _Access:
        if isinstance(container, tuple):
            return LOAD, source, TUPLE_ITEMS + WORD * key, 0
        return self._call_access(FETCH, "PyObject_GetItem", source, key)

    # The call itself

    def _guard_call(self) -> None:
        call = self._call
        self._emit(EXPECT_WORD, ARGUMENTS, OBJECT_HEADER, len(call.arguments))
        self._expect_call("PyDict_Size", KEYWORDS, len(call.keywords))
        self._expect_constant(BACKEND, call.backend)
        self._expect_identical(self._in_dict(generation, "current"), call.generation)
        rank = len(call.ndrange)
        for source, given, first in zip(
            (NDRANGE, WORKGROUP), call.given_sizes, (0, rank), strict=True
        ):
            if given is None:
                self._expect_constant(source, None)
                continue
            sizes = self._guard_sizes(source, given)
            if len(sizes) < rank:  # workgroup=1
                self._emit(EXPECT_EQUAL, sizes[0], self._address(1))
            for axis in range(rank):
                self._emit(PUT_INTEGER, sizes[axis % len(sizes)], first + axis)

    def _guard_sizes(self, source: int, given: Any) -> list[int]:
        self._expect_type(source, given)
        if not isinstance(given, tuple | list) and getattr(given, "ndim", 0) != 1:
            return [source]
        if not isinstance(given, tuple):
            self._expect_call("PyObject_Size", source, len(given))
        sizes = [self._emit(*self._item(source, given, axis)) for axis in range(len(given))]
        for size, value in zip(sizes, given, strict=True):
            self._expect_type(size, value)
        return sizes

    # Edges

    def _guard_edges(self, trail: Trail) -> None:
        sources = [0]
        for number in range(1, len(trail.edges)):
            parent, step, key, mode, (kind, *details) = trail.edges[number]
            value = trail.values[number]
            key = trail.resolve(key) if step == "subclass" else key
            access = self._access(sources[parent], trail.values[parent], step, key, value)
            rarely_changes = mode == CONSTANT and access is not None and access[0] == BORROW
            if access and (
                kind in _BY_IDENTITY or (rarely_changes and kind in ("constant", "tuple"))
            ):
                self._expect_identical(access, value)
                access = None
            source = self._emit(*access) if access else self._address(value)
            if step == "method" and value is not MISSING:
                self._guard_modules(*map(trail.resolve, key))
            if kind == "function":
                self._expect_call("PyFunction_GetCode", source, self._address(value.__code__))
            elif kind == "class":
                bases = self._call_access(FETCH, "PyObject_GetAttr", source, "__mro__")
                self._expect_identical(bases, value.__mro__)
            elif access and kind in ("constant", "dtype"):
                self._expect_constant(source, value)
            elif access or kind in DATA_KINDS:
                self._expect_type(source, value)
            if kind == "record" and hasattr(value, "__dict__"):
                self._guard_attributes(source, value, details[0])
            if number in self._positions:
                self._put(number, source, trail)
            sources.append(source)

    def _guard_modules(self, function: object, *classes: type) -> None:
        """Check that no module which has a method for this call has been reloaded."""
        for method in matching_methods(function, classes):
            spec = method.namespace.get("__spec__", MISSING)
            self._expect_identical(self._in_dict(method.namespace, "__spec__"), spec)

    def _guard_attributes(self, source: int, record: object, fields: tuple[str, ...]) -> None:
        """Check that the record has gained no attribute, which might hide one of its class."""
        names = self._emit(*self._call_access(FETCH, "PyObject_GetAttr", source, "__dict__"))
        self._expect_type(names, vars(record))
        self._expect_call("PyDict_Size", names, len(vars(record)))
        for name in extra_attributes(record, fields):
            found = self._emit(*self._call_access(BORROW, "PyDict_GetItem", names, name))
            self._expect_type(found, vars(record)[name])

    def _access(self, source: int, owner: Any, step: str, key: Any, value: Any) -> _Access | None:
        """Say how to take a step, or return None if guards so far settle where it leads."""
        if step == "argument":
            route = self._call.routes[key]
            if route is None:
                return self._default(self._call.function, self._call.names[key])
            if isinstance(route, int):
                return self._item(ARGUMENTS, (), route)
            return self._call_access(BORROW, "PyDict_GetItem", KEYWORDS, route)
        if step == "global":
            if key in owner.__globals__:
                return self._in_dict(owner.__globals__, key)
            self._expect_identical(self._in_dict(owner.__globals__, key), MISSING)
            return self._in_dict(owner.__builtins__, key)
        if step == "cell":
            return self._call_access(
                FETCH, "PyCell_Get", self._address(find_cell(owner, key)), None
            )
        if step == "default":
            return self._default(owner, key)
        if step == "attribute":
            if type(owner) is ModuleType and key in vars(owner):
                return self._in_dict(vars(owner), key)
            return self._call_access(FETCH, "PyObject_GetAttr", source, key)
        if step == "member":
            return self._call_access(BORROW, "_PyType_Lookup", source, key)
        if step == "item":
            return (
                None if source > 0 and isinstance(owner, tuple) else self._item(source, owner, key)
            )
        if step == "subclass":
            check = type(owner).__subclasscheck__.__get__(owner)
            return self._call_access(FETCH, "PyObject_CallOneArg", self._address(check), key)
        if step == "length":
            self._expect_call("PyObject_Size", source, value)
        return (LOAD, source, OBJECT_HEADER - WORD, 0) if step == "type" else None

    def _default(self, function: Any, name: str) -> _Access | None:
        if default_position(function, name) is not None:
            self._expect_call(
                "PyFunction_GetDefaults", id(function), self._address(function.__defaults__)
            )
            return None
        self._expect_call(
            "PyFunction_GetKwDefaults", id(function), self._address(function.__kwdefaults__)
        )
        return self._in_dict(function.__kwdefaults__, name)

    def _put(self, number: int, source: int, trail: Trail) -> None:
        _, step, _, _, (kind, *details) = trail.edges[number]
        value, position = trail.values[number], self._positions[number]
        if step == ADDRESS or kind == "reference":
            self._emit(PUT, source, position)
        elif kind == "array":
            flags = _ALIGNED | _WRITEABLE * (number in self._written)
            stride = value.itemsize if details[2] else -value.itemsize
            self._emit(PUT_ARRAY, source, position, self._dtype(value), value.ndim, flags, stride)
        elif kind == "struct":
            dtype = self._emit(*self._call_access(FETCH, "PyObject_GetAttr", source, "dtype"))
            self._emit(EXPECT_EQUAL, dtype, self._dtype(value))
            self._emit(PUT_WORD, source, position, OBJECT_HEADER + WORD)
        elif isinstance(value, int):
            self._emit(PUT_INTEGER, source, position)
        else:
            for word in range(2 if details[0] in ("complex", "complex128") else 1):
                self._emit(PUT_WORD, source, position + word, OBJECT_HEADER + WORD * word)

    def _dtype(self, value: Any) -> int:
        # The names of a structured dtype can be changed in place, so compare with a copy.
        dtype = value.dtype
        return self._address(dtype if dtype.names is None else dtype.newbyteorder("|"))


def refuse_read_only(call: Call, specialisation: Specialisation, trail: Trail) -> None:
    for number in specialisation.written:
        if not trail.values[number].flags.writeable:
            name = _path(call, trail, number)
            raise ValueError(
                f"{call.name}() writes to `{name}`, which is read-only; pass a .copy()"
            )


def _path(call: Call, trail: Trail, number: int) -> str:
    parent, step, key, *_ = trail.edges[number]
    if step not in ("item", "attribute"):
        return str(call.names[key] if step == "argument" else key)
    return _path(call, trail, parent) + (f"[{key!r}]" if step == "item" else f".{key}")
