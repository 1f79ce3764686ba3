"""Turn a specialisation's edges into a plan, whose *guards* check them again at each launch.

An object that a look-up starts from is guarded by identity, and the plan keeps it alive. The
exception is a function that comes with the launch, which is guarded by *structure*: its code, its
namespace, and whichever cells and defaults were read. A fresh closure therefore fits the same plan.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from itertools import combinations
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from prelit.dispatch import Dispatcher, fitting_methods, generation, has_overloads, overloaded
from prelit.dispatch.call import Call
from prelit.runtime import structs as s
from prelit.runtime.loader import python_function
from prelit.runtime.plans import Access, PlanBuilder
from prelit.runtime.structs import OBJECT_HEADER
from prelit_abi import ADDRESS, FROZEN, WORD, edge_name, lay_out
from prelit_abi.artefact import Specialisation
from prelit_abi.describe import (
    CONSTANT,
    DATA_KINDS,
    VARYING,
    RemoteArray,
    describe,
    extra_attributes,
    is_foreign,
)
from prelit_cache.edges import (
    IDENTITY_KINDS,
    MISSING,
    Edge,
    EdgeGraph,
    default_position,
    find_cell,
    follow,
)

_C_ORDER, _FORTRAN_ORDER, _OWNS_DATA, _ALIGNED, _WRITEABLE = 0x1, 0x2, 0x4, 0x100, 0x400
#: Where an ndarray keeps its base, and where PUT_ARRAY has its flags.
_BASE, _FLAGS_OPERAND = OBJECT_HEADER + 4 * WORD, 5
#: Where a structured scalar keeps its flags, one of which says that it may be written.
_STRUCT_FLAGS = OBJECT_HEADER + 3 * WORD
_BY_IDENTITY = IDENTITY_KINDS | {"same", "named", "missing", "ambiguous", "numba type"}
_FIXED_WHEN_GLOBAL = frozenset({"constant", "tuple", "wrapper"})
_LEAVES_ARGUMENTS = frozenset({"global", "cell", "default"})
_MAY_HAVE_GETTER = frozenset({"attribute", "item", "length"})
#: Functions of one code need a guard for each pair, so any more than this go by identity.
_MOST_ALIKE = 8


_DISPATCHER_PROPERTIES = {x: vars(Dispatcher)[x] for x in ("function", "fastmath", "boundscheck")}


class _HostArray:
    """A NumPy array in a plan: its edge, itself, and where its PUT_ARRAY starts in the words."""

    def __init__(self, edge: int, array: Any, start: int) -> None:
        self.edge, self.array, self.start = edge, array, start
        self.bases = _bases(array)


class Plan(PlanBuilder):
    """Without `guarded`, the table serves only this call, whose edges were just replayed."""

    def __init__(self, call: Call, specialisation: Specialisation, graph: EdgeGraph, guarded: bool):
        self._positions, buffer_words = lay_out(graph.edges, len(call.ndrange))
        super().__init__(len(call.ndrange), call.workgroup is None, buffer_words)
        self.shape += call.signature, call.routes, call.backend
        #: The edges to the functions that are guarded by structure.
        self.by_structure: list[int] = []
        self._call = call
        self._written = specialisation.written
        self._arrays: list[_HostArray] = []
        self._messages = specialisation.messages
        self._graph = graph
        if call.owner.is_nogil:
            # Code that calls C asks for this option. C does not poll, and may wait for a thread.
            self._header[s.PLAN_RELEASES_GIL] = any(edge.step == "nogil" for edge in graph.edges)
        elif s.IS_FREE_THREADED and any(edge.target.kind == "handle" for edge in graph.edges):
            self._header[s.PLAN_RELEASES_GIL] = s.TAKES_TURNS
        if guarded:
            self._guard_call()
            self._guard_edges(graph)
        else:
            for position, size in enumerate(call.ndrange + (call.workgroup or ())):
                self.emit(s.PUT, size, position)
            for number in self._positions:
                self._put(number, self.address(graph.values[number]), graph)
        if len(self._arrays) > 1:
            self._rule_out_mappings()

    @cached_property
    def _shown(self) -> set[Any]:
        """The references to the objects that the kernel's messages print or return."""
        shown = set()
        pending = [piece for _, _, pieces, _ in self._messages for piece in pieces]
        for part in pending:
            if type(part) is tuple:
                match part:
                    case ("object", reference):
                        shown.add(reference)
                pending += part
        return shown

    @cached_property
    def _has_varying_numbers(self) -> bool:
        return any(edge.mode == VARYING for edge in self._graph.edges)

    @cached_property
    def _alike(self) -> dict[int, list[int]]:
        """The first edge to each Python function, grouped by the id of its code."""
        groups: dict[int, list[int]] = {}
        for number, value in enumerate(self._graph.values):
            if type(value) is FunctionType and self._graph.edges[number].target.kind != "same":
                groups.setdefault(id(value.__code__), []).append(number)
        return groups

    # The call itself

    def _guard_call(self) -> None:
        call = self._call
        self.emit(s.EXPECT, s.POSITIONALS, len(call.arguments))
        self.emit(s.EXPECT, s.KEYWORDS, len(call.keywords))
        self.expect_constant(s.BACKEND, call.backend)
        self.expect_identical(self.in_dict(generation, "current"), call.generation)
        rank = len(call.ndrange)
        for source, given, first in (
            (s.NDRANGE, call.given_ndrange, 0),
            (s.WORKGROUP, call.given_workgroup, rank),
        ):
            if given is None:
                self.expect_constant(source, None)
                continue
            sizes = self._guard_sizes(source, given)
            if len(sizes) < rank:  # workgroup=1
                self.emit(s.EXPECT_EQUAL, sizes[0], self.address(1))
            for axis in range(rank):
                self.emit(s.PUT_INTEGER, sizes[axis % len(sizes)], first + axis)

    def _guard_sizes(self, source: int, given: Any) -> list[int]:
        self.expect_type(source, given)
        if not isinstance(given, tuple | list) and getattr(given, "ndim", 0) != 1:
            return [source]
        if not isinstance(given, tuple):
            self.expect_call("PyObject_Size", source, len(given))
        sizes = [self.read(self.item(source, given, axis)) for axis in range(len(given))]
        for size, value in zip(sizes, given, strict=True):
            self.expect_type(size, value)
        return sizes

    # Edges

    def _guard_edges(self, graph: EdgeGraph) -> None:
        sources = [0]  # for each edge so far, the source of its value
        asks_tables = has_overloads()
        getters = []
        for number, edge in enumerate(graph.edges[1:], 1):
            step = edge.step
            if step == "method":
                if asks_tables:
                    function, *classes = map(graph.resolve, edge.key)
                    self._guard_modules(function, classes)
                if graph.values[number] is MISSING:  # the guard on `generation` covers the rest
                    sources.append(0)
                    continue
            elif step in _LEAVES_ARGUMENTS:
                self.check_environment()  # before a property runs on an object that was rebound
            elif step in _MAY_HAVE_GETTER and _may_run_python(graph.values[edge.parent], edge):
                getters.append(edge)
            sources.append(self._guard_edge(number, sources))
        self.check_environment()
        if self._call.containers:
            from prelit.dispatch.container_guards import guard_containers

            guard_containers(self, graph, sources)
        if self.by_structure:
            self._guard_distinct(sources)
        for edge in getters if self._written else ():
            from prelit.dispatch.getter_guards import guard_getters

            guard_getters(self, self._call, graph, edge, self._written, sources)

    def _guard_edge(self, number: int, sources: list[int]) -> int:
        """Check one edge, put its data into the buffer, and return the source of its value."""
        graph = self._graph
        edge = graph.edges[number]
        parent, step, key, target = edge.parent, edge.step, edge.key, edge.target
        value = graph.values[number]
        key = graph.resolve(key) if step == "subclass" else key
        access = self._access(sources[parent], graph.values[parent], step, key, value)
        if access:
            if access.comes_with_launch:
                self.shape.append(target)
            if self._goes_by_identity(number, access, graph, sources):
                self.expect_identical(access, value)
                access = None
        if step == ADDRESS:
            source = sources[parent]
        else:
            source = self.read(access) if access else self.address(value)
        if step == "argument" and key in self._call.converters:
            source = self._convert(source, key, self._positions.get(number))
        kind = target.kind
        if kind == "function":
            self._guard_function(source, value, graph.codes[number])
            if source < 0:
                self.by_structure.append(number)
        elif kind == "same":
            if source != sources[target.first_edge]:
                self.emit(s.EXPECT_ALIAS, source, sources[target.first_edge], True)
        elif kind == "class":
            bases = self.call_access(s.FETCH, "PyObject_GetAttr", source, "__mro__")
            self.expect_identical(bases, value.__mro__)
        elif kind == "dtype" or (access and kind == "constant"):
            self.expect_constant(source, value)
        elif access or kind in DATA_KINDS:
            self.expect_type(source, value)
        if kind == "record" and hasattr(value, "__dict__"):
            self._guard_attributes(source, value, target.field_names)
        if number in self._positions:
            self._put(number, source, graph)
        return source

    def _convert(self, source: int, argument: int, position: int | None) -> int:
        """Check a number as it was given, and return the source of what the code takes for it."""
        call = self._call
        route = call.routes[argument]
        given = call.arguments[route] if isinstance(route, int) else call.keywords[str(route)]
        self.expect_type(source, given)
        if type(given) is int and position is not None:  # a larger int has another type
            self.emit(s.PUT_INTEGER, source, position)
        converter = self.address(call.converters[argument])
        return self.emit(s.FETCH, converter, python_function("PyObject_CallOneArg"), source)

    def _guard_distinct(self, sources: list[int]) -> None:
        """`is` may have told apart functions of one code."""
        for numbers in self._alike.values():
            if any(sources[number] < 0 for number in numbers):
                for first, second in combinations(numbers, 2):
                    self.emit(s.EXPECT_ALIAS, sources[first], sources[second], False)

    def _goes_by_identity(
        self, number: int, access: Access, graph: EdgeGraph, sources: list[int]
    ) -> bool:
        edge = graph.edges[number]
        kind = edge.target.kind
        if kind == "same":
            return bool(sources[edge.target.first_edge] > 0)
        if kind == "wrapper" and edge.target.details:  # Numba's options belong to the one object
            return True
        if not access.comes_with_launch:
            if kind == "wrapper" and edge.step == "cell":
                return True
            rarely_changes = edge.mode == CONSTANT and access.opcode == s.BORROW
            rarely_changes &= kind != "tuple" or not self._has_varying_numbers
            return kind in _BY_IDENTITY or (rarely_changes and kind in _FIXED_WHEN_GLOBAL)
        if kind == "function":
            function = graph.values[number]
            is_one_of_many = len(self._alike[id(function.__code__)]) > _MOST_ALIKE
            return is_one_of_many or number in self._shown or function in overloaded
        return kind in _BY_IDENTITY

    def _guard_function(self, source: int, function: FunctionType, code: CodeType) -> None:
        if source < 0:
            self.expect_type(source, function)
            self.expect_call("PyFunction_GetGlobals", source, self.address(function.__globals__))
            if overloaded:  # a method belongs to one function, not to all of its code
                lookup = python_function("PyDict_GetItem")
                self.emit(s.EXPECT_CALL, self.address(overloaded), lookup, source, 0)
            self.shape += id(code), id(function.__globals__)
        if source < 0 or FROZEN not in function.__globals__:
            self.expect_field(source, s.FUNCTION_CODE, code)

    def _guard_modules(self, function: object, classes: Iterable[type]) -> None:
        """Check that no module which has a method for this call was reloaded or imported anew."""
        for method in fitting_methods(function, classes):
            for namespace, key in method.deciding_items():
                self.expect_identical(self.in_dict(namespace, key), namespace.get(key, MISSING))

    def _guard_attributes(self, source: int, record: object, fields: tuple[str, ...]) -> None:
        """Check that the record has gained no attribute, which might hide one of its class."""
        names = self.read(self.call_access(s.FETCH, "PyObject_GetAttr", source, "__dict__"))
        self.expect_type(names, vars(record))
        self.expect_call("PyDict_Size", names, len(vars(record)))
        # A field with a default is still found once another name has taken its place.
        with_default = [x for x in fields if x in vars(record) and hasattr(type(record), x)]
        for name in (*extra_attributes(record, fields), *with_default):
            found = self.read(self.call_access(s.BORROW, "PyDict_GetItem", names, name))
            self.expect_type(found, vars(record)[name])

    def _access(self, source: int, owner: Any, step: str, key: Any, value: Any) -> Access | None:
        """Say how to take a step, or return None if guards so far settle where it leads."""
        if step == "argument":
            route = self._call.routes[key]
            if route is None:
                function = self._call.function
                return self._default(id(function), function, self._call.names[key], value)
            if isinstance(route, int):
                return Access(s.LOAD, s.VALUES, WORD * route)
            return Access(s.KEYWORD, self.address(route))
        if source > 0 and _is_frozen(owner, step, key):
            return None
        if step == "global":
            if key in owner.__globals__:
                return self.in_dict(owner.__globals__, key)
            self.expect_identical(self.in_dict(owner.__globals__, key), MISSING)
            if source < 0:
                found = self.call_access(s.FETCH, "PyObject_GetAttr", source, "__builtins__")
                self.expect_identical(found, owner.__builtins__)
            return self.in_dict(owner.__builtins__, key)
        if step == "cell":
            if key not in owner.__code__.co_freevars:
                return None
            if source > 0:
                return self.in_cell(find_cell(owner, key))
            # The code settles how many cells there are.
            cells = self.emit(s.BORROW, source, python_function("PyFunction_GetClosure"))
            cell = self.read(self.item(cells, (), owner.__code__.co_freevars.index(key)))
            return self.call_access(s.FETCH, "PyCell_Get", cell, None)
        if step == "default":
            return self._default(source, owner, key, value)
        if step == "attribute":
            if type(owner) is ModuleType and key in vars(owner):
                return self.in_dict(vars(owner), key)
            if _is_dispatchers_own(owner, key):
                if source > 0:
                    return None  # the guard on `generation` covers it
                key = f"_{key}"  # the slot behind the property, which is several times faster
            return self.call_access(s.FETCH, "PyObject_GetAttr", source, key)
        if step == "member":
            return self.call_access(s.BORROW, "_PyType_Lookup", source, key)
        if step == "item":
            return (
                None if source > 0 and isinstance(owner, tuple) else self.item(source, owner, key)
            )
        if step == "subclass":
            check = type(owner).__subclasscheck__.__get__(owner)
            return self.call_access(s.FETCH, "PyObject_CallOneArg", self.address(check), key)
        if step == "length":
            self.expect_call("PyObject_Size", source, value)
        return Access(s.LOAD, source, OBJECT_HEADER - WORD) if step == "type" else None

    def _default(self, source: int, function: Any, name: str, value: Any) -> Access | None:
        position = default_position(function, name)
        defaults = function.__kwdefaults__ if position is None else function.__defaults__
        if source > 0 or defaults is None:
            field = s.FUNCTION_KEYWORD_DEFAULTS if position is None else s.FUNCTION_DEFAULTS
            self.expect_field(source, field, defaults)
            if position is None:
                return self.in_dict(defaults, name)
            # Another thread may have assigned them since the edge was followed.
            self.environment.is_inconsistent |= follow(defaults, "item", position) is not value
            return None
        getter = "PyFunction_GetKwDefaults" if position is None else "PyFunction_GetDefaults"
        found = self.emit(s.BORROW, source, python_function(getter))
        self.expect_type(found, defaults)
        if position is None:
            return self.call_access(s.BORROW, "PyDict_GetItem", found, name)
        position += len(defaults)
        return self.item(found, defaults, position) if position >= 0 else None

    def _put(self, number: int, source: int, graph: EdgeGraph) -> None:
        edge = graph.edges[number]
        target, kind = edge.target, edge.target.kind
        value, position = graph.values[number], self._positions[number]
        if kind == "array" and is_foreign(value):
            source, value = self._view_foreign(source, value, number in self._written)
        if edge.step == ADDRESS or kind in ("container", "generator", "reference", "string"):
            self.emit(s.PUT, source, position)
        elif kind == "handle":
            from prelit.dispatch.container_guards import put_handle

            put_handle(self, source, value, position)
        elif kind == "numbers":
            words = 0 if isinstance(value[0], int) else target.words // len(value)
            self.emit(s.PUT_NUMBERS, source, position, self.address(type(value[0])), words)
        elif isinstance(value, RemoteArray):
            description, leaves = (
                self.read(self.call_access(s.FETCH, "PyObject_GetAttr", source, name))
                for name in ("_description", "_leaves")
            )
            self.emit(s.EXPECT_EQUAL, description, self.address(value._description))
            for word in range(len(value._leaves) // WORD):
                self.emit(s.PUT_WORD, leaves, position + word, s.BYTES_DATA + WORD * word)
        elif kind == "array":
            flags = _ALIGNED | _WRITEABLE * (number in self._written)
            if self._call.numba_options and source < 0:
                flags |= _layout_flags(value)
                self.shape.append(flags)
            dtype = self.dtype(value.dtype)
            # Code for any strides may be given a contiguous array too.
            is_contiguous = target.is_contiguous or describe(value, edge.mode).is_contiguous
            stride = value.itemsize if is_contiguous else -value.itemsize
            self._arrays.append(_HostArray(number, value, len(self.words)))
            self.emit(s.PUT_ARRAY, source, position, dtype, value.ndim, flags, stride)
            if not self._call.ndrange:
                self.emit(s.PUT, source, position + target.words)
        elif isinstance(value, np.void | np.datetime64 | np.timedelta64):
            # The class does not settle the fields of these, or the unit.
            dtype = self.read(self.call_access(s.FETCH, "PyObject_GetAttr", source, "dtype"))
            self.emit(s.EXPECT_EQUAL, dtype, self.dtype(value.dtype))
            self.emit(s.PUT_WORD, source, position, OBJECT_HEADER + WORD * (kind == "struct"))
            if kind == "struct" and not self._call.ndrange:
                self.emit(s.PUT, source, position + 1)
            if number in self._written:
                self.emit(s.EXPECT_WORD, source, _STRUCT_FLAGS, value.flags.num)
        elif isinstance(value, int):
            if target.bits:  # a varying int, whose size the code relies on
                fits = self.address(range(1 - 2**target.bits, 2**target.bits).__contains__)
                answer = self.emit(s.FETCH, fits, python_function("PyObject_CallOneArg"), source)
                self.emit(s.EXPECT, answer, self.address(True))
            self.emit(s.PUT_INTEGER, source, position)
        else:
            for word in range(target.words):
                self.emit(s.PUT_WORD, source, position + word, OBJECT_HEADER + WORD * word)

    def _rule_out_mappings(self) -> None:
        """Arrays at different addresses may still overlap, if they map one file."""
        doubtful = [each for each in self._arrays if each.bases is None]  # these may be mapped
        writes_doubtful = any(each.edge in self._written for each in doubtful)
        for each in self._arrays:
            if each.bases is not None and (writes_doubtful or each.edge in self._written):
                self._guard_bases(each.array, each.bases, each.start)
        self.shape.append([each.edge for each in doubtful if writes_doubtful])
        if writes_doubtful and len(doubtful) > 1:
            from prelit.dispatch.mapping_guards import put_through_one_mapping

            edges, names = self._graph.edges, self._call.names
            written = [
                edge_name(edges, x.edge, names) if x.edge in self._written else None
                for x in doubtful
            ]
            put_through_one_mapping(
                self, [x.array for x in doubtful], [x.start for x in doubtful], written
            )

    def _guard_bases(self, array: Any, bases: list[Any], start: int) -> None:
        self.shape.append(len(bases))
        if not bases and array.flags.owndata:
            self.words[start + _FLAGS_OPERAND] |= _OWNS_DATA
            return
        source = self.words[start + s.SOURCE]
        for base in bases:
            source = self.emit(s.LOAD, source, _BASE)
            self.expect_type(source, base)
        if isinstance(bases[-1] if bases else array, np.ndarray):
            self.emit(s.EXPECT_WORD, source, _BASE, 0)

    def _view_foreign(self, source: int, value: Any, is_written: bool) -> tuple[int, Any]:
        """Each launch takes a view of its own, and holds it to the end."""
        from prelit.interop.foreign import view, view_to_write

        viewer, array = self.address(view_to_write if is_written else view), view(value)
        source = self.emit(s.FETCH, viewer, python_function("PyObject_CallOneArg"), source)
        self.expect_type(source, array)
        return source, array


def _is_frozen(owner: Any, step: str, key: Any) -> bool:
    if type(owner) is ModuleType:
        return FROZEN in vars(owner) and key in vars(owner)
    return step in _LEAVES_ARGUMENTS and FROZEN in owner.__globals__


def _layout_flags(array: Any) -> int:
    """Numba's types also tell an array's order, and whether it is read-only."""
    found = array.flags.num
    tested = _WRITEABLE | _C_ORDER | (0 if found & _C_ORDER else _FORTRAN_ORDER)
    return int(found & tested | (~found & tested) << s.CLEAR_FLAGS_SHIFT)


def _is_dispatchers_own(owner: Any, name: str) -> bool:
    """Whether the attribute is one of a dispatcher's properties, and no subclass replaces it."""
    own = _DISPATCHER_PROPERTIES.get(name)
    return own is not None and getattr(type(owner), name, None) is own


def _may_run_python(owner: Any, edge: Edge) -> bool:
    """Whether a property or a special method may lie behind this look-up."""
    if type(owner) is ModuleType:
        return edge.step == "attribute" and edge.key not in vars(owner)
    return edge.step != "item" or not isinstance(owner, tuple)


def _bases(array: Any) -> list[Any] | None:
    """The array's base, that one's, and so on, or None if they may lead to a mapping."""
    bases = []
    while isinstance(array, np.ndarray) and (array := array.base) is not None:
        bases.append(array)
    # What lies behind DLPack's capsule cannot be seen.
    return bases if array is None or type(array).__name__ == "PyCapsule" else None
