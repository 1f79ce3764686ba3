"""Refuse a launch that writes an array which a captured object's getter reads.

A getter is Python code behind a look-up, such as a property. It runs before the launch, and so
cannot see the kernel's writes. What it may read is found by following the names in its bytecode
through the live objects, without running anything.
"""

from __future__ import annotations

import dis
import sys
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from types import CodeType, FunctionType, MemberDescriptorType, MethodType
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from prelit.interop.foreign import view
from prelit_abi.describe import RemoteArray, Unsupported, is_foreign, wrapped_attribute
from prelit_abi.errors import CompileError
from prelit_cache.edges import MISSING, follow

#: For each name, the attributes that are taken of its value. `_WHOLE` stands for any other use.
#: A name is that of an attribute or a key, or else (`_LOCAL` or `_GLOBAL`, that of a variable).
Uses = defaultdict[object, set[str]]

_WHOLE, _LOCAL, _GLOBAL = "", "local", "global"
#: Uses that read no element by themselves. What is done with an item counts as done with the whole.
_LAYOUT = {
    "__getitem__",
    "__len__",
    "shape",
    "size",
    "ndim",
    "dtype",
    "itemsize",
    "nbytes",
    "strides",
}
_PROTOCOLS = [
    f"__{name}__"
    for name in ("getitem", "iter", "call", "bool", "len", "int", "float", "index", "get")
]
_LIBRARIES = {"numpy", "prelit", *sys.stdlib_module_names}
_OVERLAP_WORK = 10_000
#: The search takes the nearest first, and stops here, short of the whole of a large library.
_MOST_FUNCTIONS, _MOST_OBJECTS = 24, 500

_uses: WeakKeyDictionary[CodeType, Uses] = WeakKeyDictionary()


def arrays_read(step: str, key: object, getters: list[Any], owner: Any) -> list[Any]:
    """The arrays whose elements may decide what this look-up finds."""
    value = follow(owner, step, key)
    is_forwarded = all(type(each) is FunctionType for each in getters)  # as by `__getattr__`
    if is_forwarded and _as_array(value) is not None and follow(owner, step, key) is value:
        return []  # a stored array, which the kernel reads in place
    arrays = list(_Search(key, getters, owner).arrays())
    views = [x for x in map(_as_array, value if type(value) is tuple else [value]) if x is not None]
    # A view reads nothing of its array, nor of the like ones that it was chosen from.
    viewed = {(x.shape, x.dtype) for x in arrays if any(_overlap(x, each) for each in views)}
    return [x for x in arrays if (x.shape, x.dtype) not in viewed]


def is_apart(look_up: tuple[str, object, list[Any]], owner: Any, written: Any) -> bool:
    """Whether writing to an array leaves the result of a look-up as it is."""
    written = _as_array(written)
    return not any(_overlap(written, each) for each in arrays_read(*look_up, owner))


def refusal(owner: Any, step: str, key: object, kernel: str, written: str) -> CompileError:
    name = getattr(owner if isinstance(owner, type) else type(owner), "__name__", "")
    text = {"attribute": f"{name}.{key}", "item": f"{name}[{key!r}]"}.get(step, f"len({name})")
    return CompileError(
        f"Python computes `{text}` before the launch, from memory that {kernel}() writes as "
        f"`{written}`\nhint: make it a method, which is compiled, or pass its value as an argument"
    )


def _as_array(value: Any) -> Any:
    if isinstance(value, np.ndarray | RemoteArray):
        return value
    try:
        return view(value) if is_foreign(value) else None
    except Unsupported:
        return None


def _overlap(first: Any, second: Any) -> bool:
    if isinstance(first, np.ndarray) and isinstance(second, np.ndarray):
        try:
            return np.shares_memory(first, second, _OVERLAP_WORK)  # type: ignore[arg-type]
        except np.exceptions.TooHardError:
            return True
    are_remote = isinstance(first, RemoteArray) and isinstance(second, RemoteArray)
    return are_remote and first._memory is second._memory


class _Search:
    """All that some functions can reach from an object. Names count wherever they are mentioned."""

    def __init__(self, key: object, getters: list[Any], owner: Any) -> None:
        self._uses: Uses = defaultdict(set, {key: {_WHOLE}})
        self._found: dict[int, tuple[Any, set[object]]] = {}  # with the names that lead to each
        self._functions: set[FunctionType] = set()
        self._facts = 0
        for getter in getters:
            self._add(getter, key)
            self._add(owner, _receiver(getter) or key)
        visited: dict[int, object] = {}  # what was known at the latest visit of each
        before = -1
        while before != self._facts:
            before = self._facts
            for value, names in list(self._found.values()):
                known = len(self._functions), len(names)
                if visited.get(id(value)) != known:
                    visited[id(value)] = known
                    self._visit(value, names)

    def arrays(self) -> Iterator[Any]:
        for value, names in self._found.values():
            if self._uses_of(names) - _LAYOUT and (array := _as_array(value)) is not None:
                yield array

    def _uses_of(self, names: set[object]) -> set[str]:
        return {use for name in names for use in self._uses.get(name, ())}

    def _add(self, value: Any, *names: object) -> None:
        if len(self._found) >= _MOST_OBJECTS and id(value) not in self._found:
            return
        if value is not MISSING and type(value) not in (bool, int, float, str, type(None)):
            _, known_names = self._found.setdefault(id(value), (value, set()))
            self._grow(known_names, names)

    def _grow(self, known: set[Any], new: Any) -> None:
        self._facts -= len(known)
        known.update(new)
        self._facts += len(known)

    def _visit(self, value: Any, names: set[object]) -> None:
        if isinstance(value, np.ndarray | np.generic | RemoteArray):
            return
        if type(value) is FunctionType:
            self._visit_function(value)
        elif isinstance(value, property):
            self._add(value.fget, *names)
        elif type(value) in (MethodType, staticmethod, classmethod):
            self._add(value.__func__, *names)
            self._add(getattr(value, "__self__", None), _receiver(value.__func__))
        elif attribute := wrapped_attribute(value):
            self._add(getattr(value, attribute), *names)
        else:
            self._visit_object(value, names)

    def _visit_function(self, function: FunctionType) -> None:
        if str(function.__globals__.get("__name__")).partition(".")[0] in _LIBRARIES:
            return
        if function in self._functions or len(self._functions) >= _MOST_FUNCTIONS:
            return
        self._functions.add(function)
        for name, uses in _uses_in(function.__code__).items():
            self._grow(self._uses[name], uses)
            scope, variable = name if isinstance(name, tuple) else (None, None)
            for step in {_GLOBAL: ["global"], _LOCAL: ["cell", "default"]}.get(scope or "", ()):
                self._add(follow(function, step, variable), name)

    def _visit_object(self, value: Any, names: set[object]) -> None:
        if isinstance(value, dict):
            named = [key for key in self._uses if dict.__contains__(value, key)]
            for key in named or islice(dict.keys(value), _MOST_OBJECTS):
                self._add(dict.__getitem__(value, key), *names)
        elif isinstance(value, list | tuple):
            fields = getattr(type(value), "_fields", ())
            for position, item in enumerate(islice(value, _MOST_OBJECTS)):
                field = fields[position : position + 1]
                if not field or field[0] in self._uses or _WHOLE in self._uses_of(names):
                    self._add(item, *(field or names))
        uses = self._uses_of(names)
        # Once it is used as a whole, it may be what any attribute is taken of.
        wanted = {*self._uses, *uses, *_PROTOCOLS} if _WHOLE in uses else uses
        cls, own = value if isinstance(value, type) else type(value), _own_attributes(value)
        if any(follow(cls, "member", x) is MISSING and x not in own for x in uses - {_WHOLE}):
            wanted = {*wanted, "__getattr__"}
        for name in [name for base in cls.__mro__ for name in vars(base) if name in wanted]:
            member = follow(cls, "member", name)
            if type(member) is MemberDescriptorType and cls is not value:
                member = follow(value, "attribute", name)
            self._add(member, name)
            self._add(value, _receiver(member))
            if type(get := follow(type(member), "member", "__get__")) is FunctionType:
                self._add(get, name)
                self._add(member, _receiver(get))
                self._add(value, _receiver(get, position=1))
        for name in [name for name in own if name in wanted]:
            self._add(own[name], name)
        if "__dict__" in wanted:
            self._add(own or None, "__dict__")


def _receiver(member: Any, position: int = 0) -> object:
    """The name that a method or a property has for its object, or None for any other member."""
    function = member.fget if isinstance(member, property) else member
    if attribute := wrapped_attribute(function):
        function = getattr(function, attribute)
    if type(function) is not FunctionType or function.__code__.co_argcount <= position:
        return None
    return _LOCAL, function.__code__.co_varnames[position]


def _own_attributes(value: Any) -> Any:
    try:
        return {} if isinstance(value, type) else object.__getattribute__(value, "__dict__")
    except AttributeError:
        return {}


def _uses_in(code: CodeType) -> Uses:
    if code in _uses:
        return _uses[code]
    uses: Uses = defaultdict(set)
    aliases = []
    name: object = None  # the one that stands for the value on top of the stack
    is_in_len = False
    for opname, argument in _instructions(code):
        if opname in ("LOAD_ATTR", "LOAD_METHOD"):
            uses[name].add(argument)
            name = argument
        elif opname == "STORE_FAST":
            aliases.append((name, (_LOCAL, argument)))
            name = None
        elif opname == "CONSTANT_ITEM":
            uses[name].add("__getitem__")
            uses.setdefault(argument, set())
        elif opname.endswith("_NONE"):  # `is None`, alone or with a jump
            name = None
        else:
            is_measured = is_in_len and opname in ("PRECALL", "CALL")
            uses[name].add("__len__" if is_measured else _WHOLE)
            is_in_len = name == (_GLOBAL, "len")
            if opname.startswith(("LOAD_FAST", "LOAD_DEREF", "LOAD_GLOBAL")):
                name = (_GLOBAL if opname == "LOAD_GLOBAL" else _LOCAL), argument
            else:
                name = argument if opname == "LOAD_CONST" and type(argument) is str else None
    for original, alias in reversed(aliases):
        uses[original] |= uses[alias]
    uses.pop(None, None)
    for inner in code.co_consts:
        for each, inner_uses in _uses_in(inner).items() if isinstance(inner, CodeType) else ():
            uses[each] |= inner_uses
    _uses[code] = uses
    return uses


def _instructions(code: CodeType) -> list[tuple[str, Any]]:
    """Each one's name and argument, alike on every Python. Taking a constant item is one."""
    found: list[tuple[str, Any]] = []
    for each in dis.get_instructions(code):
        is_item = each.opname == "BINARY_SUBSCR" or (
            each.opname == "BINARY_OP" and each.argrepr == "[]"
        )
        previous, constant = found[-1] if found else ("", None)
        if is_item and previous in ("LOAD_CONST", "LOAD_SMALL_INT"):
            found[-1] = "CONSTANT_ITEM", constant if type(constant) is str else None
        elif each.opname == "IS_OP" and previous == "LOAD_CONST" and constant is None:
            found[-1] = "IS_NONE", None
        elif "_FAST" in each.opname and type(each.argval) is tuple:  # two that were fused
            halves = each.opname.replace("_BORROW", "").replace("FAST_", "FAST ").split()
            found += zip(halves, each.argval, strict=True)
        elif each.opname == "LOAD_COMMON_CONSTANT":
            found.append(("LOAD_CONST", each.argval))
        elif each.opname not in ("EXTENDED_ARG", "PUSH_NULL", "NOP"):
            found.append((each.opname, each.argval))
    return found
