"""Turn a specialisation's edges into a *plan*: a table that checks a launch and packs its buffer.

Shared native code runs the table, so guards and arguments cost nanoseconds and no compile.
`records` lists the instructions.

An object that a look-up starts from is guarded by identity, and the plan keeps it alive. The
exception is a function that comes with the launch, which is guarded by *structure*: its code, its
namespace, and whichever cells and defaults were read. A fresh closure therefore fits the same plan.
"""

from __future__ import annotations

import struct
from collections.abc import Iterable
from enum import EnumType
from functools import cached_property
from itertools import combinations
from types import FunctionType, MethodType, ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from prelit.kernels import Launchable
from prelit.launcher import records as r
from prelit.launcher.loader import python_function
from prelit.launcher.records import OBJECT_HEADER, TUPLE_ITEMS
from prelit.overloads import fitting_methods, generation, has_overloads, overloaded
from prelit_abi.artefact import ADDRESS, WORD, Specialisation, edge_name, lay_out
from prelit_abi.describe import (
    CONSTANT,
    DATA_KINDS,
    VARYING,
    RemoteArray,
    extra_attributes,
    is_foreign,
)
from prelit_cache.edges import IDENTITY_KINDS, MISSING, Trail, default_position, find_cell, follow

if TYPE_CHECKING:
    from prelit.call import Call

_OWNS_DATA, _ALIGNED, _WRITEABLE = 0x4, 0x100, 0x400
#: Where an ndarray keeps its base, and where PUT_ARRAY has its flags.
_BASE, _FLAGS_OPERAND = OBJECT_HEADER + 4 * WORD, 5
_BY_IDENTITY = IDENTITY_KINDS | {"same", "named", "missing", "ambiguous"}
_FIXED_WHEN_GLOBAL = frozenset({"constant", "tuple", "wrapper"})
#: For each step, the special methods by which a class may take it over.
_HOOKS = {
    "attribute": ("__getattribute__", "__getattr__"),
    "item": ("__getitem__", "__missing__"),
    "length": ("__len__",),
}
#: Functions of one code need a guard for each pair, so any more than this go by identity.
_MOST_ALIKE = 8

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
        #: The edges to the functions that are guarded by structure.
        self.by_structure: list[int] = []
        self._call = call
        self._register = len(r.GIVEN) - 1  # the last that is taken
        self._written = specialisation.written
        #: For each array of the host: its edge, itself, and where its PUT_ARRAY starts in `words`.
        self._arrays: list[tuple[int, Any, int]] = []
        self._messages = specialisation.messages
        self._trail = trail
        self._positions, self.buffer_words = lay_out(trail.edges, len(call.ndrange))
        if guarded:
            self._guard_call()
            self._guard_edges(trail)
        else:
            for position, size in enumerate(call.ndrange + (call.workgroup or ())):
                self._emit(r.PUT, size, position)
            for number in self._positions:
                self._put(number, self._address(trail.values[number]), trail)
        if len(self._arrays) > 1:
            self._rule_out_mappings()

    @cached_property
    def _shown(self) -> set[Any]:
        """The references to the objects that the kernel's messages print or return."""
        shown = set()
        pending = [piece for _, _, pieces, _ in self._messages for piece in pieces]
        for part in pending:
            if type(part) is tuple:
                if len(part) == 2 and part[0] == "object":
                    shown.add(part[1])
                pending += part
        return shown

    @cached_property
    def _has_varying_numbers(self) -> bool:
        return any(mode == VARYING for _, _, _, mode, _ in self._trail.edges)

    @cached_property
    def _alike(self) -> dict[int, list[int]]:
        """The first edge to each Python function, grouped by the id of its code."""
        groups: dict[int, list[int]] = {}
        for number, value in enumerate(self._trail.values):
            if type(value) is FunctionType and self._trail.edges[number][-1][0] != "same":
                groups.setdefault(id(value.__code__), []).append(number)
        return groups

    def _emit(
        self, opcode: int, source: int, a: int = 0, b: int = 0, c: int = 0, d: int = 0, e: int = 0
    ) -> int:
        """Add an instruction, and return the source that names its result."""
        self.words += opcode, source, a, b, c, d, e
        self._register += 1
        return ~self._register

    def _address(self, value: object) -> int:
        self.kept.append(value)
        return 0 if value is MISSING else id(value)

    def _expect_type(self, source: int, value: object) -> None:
        self.shape.append(type(value))
        self._emit(r.EXPECT_TYPE, source, self._address(type(value)))
        if isinstance(value, tuple):
            self._emit(r.EXPECT_WORD, source, OBJECT_HEADER, len(value))

    def _expect_call(self, function: str, source: int, result: int) -> None:
        self._emit(r.EXPECT_CALL, source, python_function(function), 0, result)

    def _expect_identical(self, access: _Access, value: object) -> None:
        opcode, source, a, b = access
        if opcode == r.BORROW:
            self._emit(r.EXPECT_CALL, source, a, b, self._address(value))
        elif opcode == r.LOAD:
            self._emit(r.EXPECT_WORD, source, a, self._address(value))
        else:
            self._emit(r.EXPECT, self._emit(*access), self._address(value))

    def _expect_constant(self, source: int, value: object) -> None:
        if type(value) is float:  # by its bits, since 0.0 == -0.0
            self._expect_type(source, value)
            self._emit(
                r.EXPECT_WORD, source, OBJECT_HEADER, *struct.unpack("q", struct.pack("d", value))
            )
        elif isinstance(value, np.dtype):
            self._expect_type(source, value)
            self._emit(r.EXPECT_EQUAL, source, self._dtype(value))
        elif isinstance(value, int | str | np.integer):
            self._expect_type(source, value)
            self._emit(r.EXPECT_EQUAL, source, self._address(value))
        else:
            self._emit(r.EXPECT, source, self._address(value))

    def _call_access(self, opcode: int, function: str, source: int, key: object) -> _Access:
        return opcode, source, python_function(function), self._address(key)

    def _in_dict(self, namespace: Any, key: object) -> _Access:
        # The faster one may leave an exception set, so it serves only where null is a miss.
        is_found = namespace is not None and dict.__contains__(namespace, key)
        function = "PyDict_GetItemWithError" if is_found else "PyDict_GetItem"
        return self._call_access(r.BORROW, function, self._address(namespace), key)

    def _item(self, source: int, container: object, key: Any) -> _Access:
        if isinstance(container, tuple):
            return r.LOAD, source, TUPLE_ITEMS + WORD * key, 0
        return self._call_access(r.FETCH, "PyObject_GetItem", source, key)

    # The call itself

    def _guard_call(self) -> None:
        call = self._call
        self._emit(r.EXPECT, r.POSITIONALS, len(call.arguments))
        self._emit(r.EXPECT, r.KEYWORDS, len(call.keywords))
        self._expect_constant(r.BACKEND, call.backend)
        self._expect_identical(self._in_dict(generation, "current"), call.generation)
        rank = len(call.ndrange)
        for source, given, first in zip(
            (r.NDRANGE, r.WORKGROUP), call.given_sizes, (0, rank), strict=True
        ):
            if given is None:
                self._expect_constant(source, None)
                continue
            sizes = self._guard_sizes(source, given)
            if len(sizes) < rank:  # workgroup=1
                self._emit(r.EXPECT_EQUAL, sizes[0], self._address(1))
            for axis in range(rank):
                self._emit(r.PUT_INTEGER, sizes[axis % len(sizes)], first + axis)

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
            parent, step, key, _, description = trail.edges[number]
            kind, value = description[0], trail.values[number]
            if step == "method" and has_overloads():
                self._guard_modules(trail.resolve(key[0]), map(trail.resolve, key[1:]))
            if value is MISSING and step == "method":  # the guard on `generation` covers the rest
                sources.append(0)
                continue
            key = trail.resolve(key) if step == "subclass" else key
            access = self._access(sources[parent], trail.values[parent], step, key, value)
            if access and _comes_with_launch(access):
                self.shape.append(description)
            if access and self._goes_by_identity(number, access, trail, sources):
                self._expect_identical(access, value)
                access = None
            if step == ADDRESS:
                source = sources[parent]
            else:
                source = self._emit(*access) if access else self._address(value)
            if kind == "function":
                self._guard_function(source, value)
                if source < 0:
                    self.by_structure.append(number)
            elif kind == "same":
                if source != sources[description[1]]:
                    self._emit(r.EXPECT_ALIAS, source, sources[description[1]], True)
            elif kind == "class":
                bases = self._call_access(r.FETCH, "PyObject_GetAttr", source, "__mro__")
                self._expect_identical(bases, value.__mro__)
            elif kind == "dtype" or (access and kind == "constant"):
                self._expect_constant(source, value)
            elif access or kind in DATA_KINDS:
                self._expect_type(source, value)
            if kind == "record" and hasattr(value, "__dict__"):
                self._guard_attributes(source, value, description[1])
            if number in self._positions:
                self._put(number, source, trail)
            sources.append(source)
        if self.by_structure:
            self._guard_distinct(sources)
        for parent, step, key, _, _ in trail.edges if self._written else ():
            if step in _HOOKS and (getters := _getters(trail.values[parent], step, key)):
                self._guard_getters((step, key, getters), parent, sources)

    def _guard_getters(
        self, look_up: tuple[str, Any, Any], parent: int, sources: list[int]
    ) -> None:
        """What a look-up runs before the launch must not read what the kernel writes."""
        from prelit.getters import arrays_read, is_apart, refusal

        edges, values, call = self._trail.edges, self._trail.values, self._call
        if not arrays_read(*look_up, values[parent]):
            return
        check = self._address(MethodType(is_apart, look_up))
        check = self._emit(r.FETCH, check, python_function("PyMethod_New"), sources[parent])
        for number in self._written:
            if not is_apart(look_up, values[parent], values[number]):
                written = edge_name(edges, number, call.names)
                raise refusal(values[parent], *look_up[:2], call.name, written)
            ask = python_function("PyObject_CallOneArg")
            answer = self._emit(r.FETCH, check, ask, sources[number])
            self._emit(r.EXPECT, answer, self._address(True))

    def _guard_distinct(self, sources: list[int]) -> None:
        """`is` may have told apart functions of one code."""
        for numbers in self._alike.values():
            if any(sources[number] < 0 for number in numbers):
                for first, second in combinations(numbers, 2):
                    self._emit(r.EXPECT_ALIAS, sources[first], sources[second], False)

    def _goes_by_identity(
        self, number: int, access: _Access, trail: Trail, sources: list[int]
    ) -> bool:
        _, _, _, mode, description = trail.edges[number]
        kind = description[0]
        if kind == "same":
            return sources[description[1]] > 0
        if kind == "wrapper" and description[1:]:  # Numba's options belong to the one object
            return True
        if not _comes_with_launch(access):
            rarely_changes = mode == CONSTANT and access[0] == r.BORROW
            rarely_changes &= kind != "tuple" or not self._has_varying_numbers
            return kind in _BY_IDENTITY or (rarely_changes and kind in _FIXED_WHEN_GLOBAL)
        if kind == "function":
            function = trail.values[number]
            is_one_of_many = len(self._alike[id(function.__code__)]) > _MOST_ALIKE
            return is_one_of_many or number in self._shown or function in overloaded
        return kind in _BY_IDENTITY

    def _guard_function(self, source: int, function: FunctionType) -> None:
        if source < 0:
            self._expect_type(source, function)
            self._expect_call("PyFunction_GetGlobals", source, self._address(function.__globals__))
            if overloaded:  # a method belongs to one function, not to all of its code
                lookup = python_function("PyDict_GetItem")
                self._emit(r.EXPECT_CALL, self._address(overloaded), lookup, source, 0)
            self.shape += id(function.__code__), id(function.__globals__)
        self._expect_call("PyFunction_GetCode", source, self._address(function.__code__))

    def _guard_modules(self, function: object, classes: Iterable[type]) -> None:
        """Check that no module which has a method for this call was reloaded or imported anew."""
        for method in fitting_methods(function, classes):
            for namespace, key in method.deciding_items():
                self._expect_identical(self._in_dict(namespace, key), namespace.get(key, MISSING))

    def _guard_attributes(self, source: int, record: object, fields: tuple[str, ...]) -> None:
        """Check that the record has gained no attribute, which might hide one of its class."""
        names = self._emit(*self._call_access(r.FETCH, "PyObject_GetAttr", source, "__dict__"))
        self._expect_type(names, vars(record))
        self._expect_call("PyDict_Size", names, len(vars(record)))
        # A field with a default is still found once another name has taken its place.
        with_default = [x for x in fields if x in vars(record) and hasattr(type(record), x)]
        for name in (*extra_attributes(record, fields), *with_default):
            found = self._emit(*self._call_access(r.BORROW, "PyDict_GetItem", names, name))
            self._expect_type(found, vars(record)[name])

    def _access(self, source: int, owner: Any, step: str, key: Any, value: Any) -> _Access | None:
        """Say how to take a step, or return None if guards so far settle where it leads."""
        if step == "argument":
            route = self._call.routes[key]
            if route is None:
                return self._default(
                    id(self._call.function), self._call.function, self._call.names[key]
                )
            if isinstance(route, int):
                return r.LOAD, r.VALUES, WORD * route, 0
            return r.KEYWORD, self._address(route), 0, 0
        if step == "global":
            if key in owner.__globals__:
                return self._in_dict(owner.__globals__, key)
            self._expect_identical(self._in_dict(owner.__globals__, key), MISSING)
            if source < 0:
                found = self._call_access(r.FETCH, "PyObject_GetAttr", source, "__builtins__")
                self._expect_identical(found, owner.__builtins__)
            return self._in_dict(owner.__builtins__, key)
        if step == "cell":
            if source > 0:
                cell = self._address(find_cell(owner, key))
            else:  # the code settles how many cells there are
                cells = self._emit(r.BORROW, source, python_function("PyFunction_GetClosure"))
                cell = self._emit(*self._item(cells, (), owner.__code__.co_freevars.index(key)))
            return self._call_access(r.FETCH, "PyCell_Get", cell, None)
        if step == "default":
            return self._default(source, owner, key)
        if step == "attribute":
            if type(owner) is ModuleType and key in vars(owner):
                return self._in_dict(vars(owner), key)
            if follow(type(owner), "member", key) is vars(Launchable)["function"]:
                key = "_function"  # the slot behind the property, which is several times faster
            return self._call_access(r.FETCH, "PyObject_GetAttr", source, key)
        if step == "member":
            return self._call_access(r.BORROW, "_PyType_Lookup", source, key)
        if step == "item":
            return (
                None if source > 0 and isinstance(owner, tuple) else self._item(source, owner, key)
            )
        if step == "subclass":
            check = type(owner).__subclasscheck__.__get__(owner)
            return self._call_access(r.FETCH, "PyObject_CallOneArg", self._address(check), key)
        if step == "length":
            self._expect_call("PyObject_Size", source, value)
        return (r.LOAD, source, OBJECT_HEADER - WORD, 0) if step == "type" else None

    def _default(self, source: int, function: Any, name: str) -> _Access | None:
        position = default_position(function, name)
        defaults = function.__kwdefaults__ if position is None else function.__defaults__
        getter = "PyFunction_GetKwDefaults" if position is None else "PyFunction_GetDefaults"
        if source > 0 or defaults is None:
            self._expect_call(getter, source, 0 if defaults is None else self._address(defaults))
            return self._in_dict(defaults, name) if position is None else None
        found = self._emit(r.BORROW, source, python_function(getter))
        self._expect_type(found, defaults)
        if position is None:
            return self._call_access(r.BORROW, "PyDict_GetItem", found, name)
        position += len(defaults)
        return self._item(found, defaults, position) if position >= 0 else None

    def _put(self, number: int, source: int, trail: Trail) -> None:
        _, step, _, _, (kind, *details) = trail.edges[number]
        value, position = trail.values[number], self._positions[number]
        if kind == "array" and is_foreign(value):
            source, value = self._view_foreign(source, value, number in self._written)
        if step == ADDRESS or kind == "reference":
            self._emit(r.PUT, source, position)
        elif isinstance(value, RemoteArray):
            description, leaves = (
                self._emit(*self._call_access(r.FETCH, "PyObject_GetAttr", source, name))
                for name in ("_description", "_leaves")
            )
            self._emit(r.EXPECT_EQUAL, description, self._address(value._description))
            for word in range(len(value._leaves) // WORD):
                self._emit(r.PUT_WORD, leaves, position + word, r.BYTES_DATA + WORD * word)
        elif kind == "array":
            flags = _ALIGNED | _WRITEABLE * (number in self._written)
            dtype = self._dtype(value.dtype)
            stride = value.itemsize if details[2] else -value.itemsize
            self._arrays.append((number, value, len(self.words)))
            self._emit(r.PUT_ARRAY, source, position, dtype, value.ndim, flags, stride)
        elif kind == "struct":
            dtype = self._emit(*self._call_access(r.FETCH, "PyObject_GetAttr", source, "dtype"))
            self._emit(r.EXPECT_EQUAL, dtype, self._dtype(value.dtype))
            self._emit(r.PUT_WORD, source, position, OBJECT_HEADER + WORD)
        elif isinstance(value, int):
            if details[1:]:  # a varying int, whose size the code relies on
                fits = self._address(range(1 - 2 ** details[1], 2 ** details[1]).__contains__)
                answer = self._emit(r.FETCH, fits, python_function("PyObject_CallOneArg"), source)
                self._emit(r.EXPECT, answer, self._address(True))
            self._emit(r.PUT_INTEGER, source, position)
        else:
            for word in range(2 if details[0] in ("complex", "complex128") else 1):
                self._emit(r.PUT_WORD, source, position + word, OBJECT_HEADER + WORD * word)

    def _rule_out_mappings(self) -> None:
        """Arrays at different addresses may still overlap, if they map one file."""
        doubtful = [each for each in self._arrays if _bases(each[1]) is None]
        writes_doubtful = any(number in self._written for number, _, _ in doubtful)
        for number, array, start in self._arrays:
            bases = _bases(array)
            if bases is not None and (writes_doubtful or number in self._written):
                self._guard_bases(array, bases, start)
        self.shape.append([number for number, _, _ in doubtful if writes_doubtful])
        if writes_doubtful and len(doubtful) > 1:
            self._put_through_one_mapping(doubtful)

    def _guard_bases(self, array: Any, bases: list[Any], start: int) -> None:
        self.shape.append(len(bases))
        if not bases and array.flags.owndata:
            self.words[start + _FLAGS_OPERAND] |= _OWNS_DATA
            return
        source = self.words[start + 1]
        for base in bases:
            source = self._emit(r.LOAD, source, _BASE)
            self._expect_type(source, base)
        if isinstance((array, *bases)[-1], np.ndarray):
            self._emit(r.EXPECT_WORD, source, _BASE, 0)

    def _put_through_one_mapping(self, arrays: list[tuple[int, Any, int]]) -> None:
        """Each launch passes the arrays to Python, and puts those that it returns instead."""
        from prelit.mappings import through_one_mapping

        edges, names = self._trail.edges, self._call.names
        written = [edge_name(edges, n, names) if n in self._written else None for n, _, _ in arrays]
        through_one_mapping(written, *(array for _, array, _ in arrays))  # to raise its error here
        function = self._address(MethodType(through_one_mapping, written))
        puts = [self.words[start + 1 : start + r.INSTRUCTION_WORDS] for _, _, start in arrays]
        for source, *_ in puts:  # an instruction passes one argument, so each is bound in turn
            function = self._emit(r.FETCH, function, python_function("PyMethod_New"), source)
        views = self._emit(r.FETCH, function, python_function("PyObject_CallNoArgs"))
        self._expect_type(views, (None,) * len(puts))
        for position, (_, *operands) in enumerate(puts):
            self._emit(r.PUT_ARRAY, self._emit(*self._item(views, (), position)), *operands)

    def _view_foreign(self, source: int, value: Any, is_written: bool) -> tuple[int, Any]:
        """Each launch takes a view of its own, and holds it to the end."""
        from prelit.foreign import view, view_to_write

        viewer, array = self._address(view_to_write if is_written else view), view(value)
        source = self._emit(r.FETCH, viewer, python_function("PyObject_CallOneArg"), source)
        self._expect_type(source, array)
        return source, array

    def _dtype(self, dtype: np.dtype[Any]) -> int:
        # The names of a structured dtype can be changed in place, so compare with a copy.
        return self._address(dtype if dtype.names is None else dtype.newbyteorder("|"))


def _getters(owner: Any, step: str, key: Any) -> list[Any]:
    """The properties, descriptors and special methods in Python that a step runs."""
    cls, hooks = type(owner), _HOOKS[step]
    if cls is ModuleType:
        return [] if key in vars(owner) else [vars(owner).get("__getattr__")]
    if isinstance(owner, tuple) and step == "item":
        return []
    found = []
    if step == "attribute":
        if isinstance(owner, Launchable | EnumType):
            return []
        member = follow(cls, "member", key)
        if member is MISSING and isinstance(owner, type):
            member = follow(owner, "member", key)
        is_own = not isinstance(owner, type) and key in getattr(owner, "__dict__", ())
        is_descriptor = type(follow(type(member), "member", "__get__")) is FunctionType
        if isinstance(member, property) or (is_descriptor and not is_own):
            found.append(member)
        if is_own or member is not MISSING:
            hooks = hooks[:1]
    return found + [x for name in hooks if type(x := follow(cls, "member", name)) is FunctionType]


def _bases(array: Any) -> list[Any] | None:
    """The array's base, that one's, and so on, or None if they may lead to a mapping."""
    bases = []
    while isinstance(array, np.ndarray) and (array := array.base) is not None:
        bases.append(array)
    # What lies behind DLPack's capsule cannot be seen.
    return bases if array is None or type(array).__name__ == "PyCapsule" else None


def _comes_with_launch(access: _Access) -> bool:
    """Whether it reads an argument, or from an object that no guard has fixed."""
    return access[0] == r.KEYWORD or access[1] < 0
