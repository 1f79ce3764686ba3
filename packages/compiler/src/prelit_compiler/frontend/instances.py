"""Typed functions, and their sharing between the compiles and back-ends of a process.

An instance lists what its inference depended on, in order. Another compile may use it if each of
those look-ups and dispatches gives the same answer there; checking them records the same edges
that inferring again would. Kernels keep their instances alive, and nothing here does.
"""

from __future__ import annotations

from types import FunctionType
from typing import NamedTuple
from weakref import WeakValueDictionary

from prelit_compiler.frontend.recorder import Path
from prelit_compiler.ir.nodes import FunctionIR
from prelit_compiler.syntax.scopes import Scope, Source
from prelit_compiler.types.objects import Static
from prelit_compiler.types.values import Typed

_VARIANTS_KEPT = 8


class BuiltInDispatch(NamedTuple):
    function: Static
    classes: tuple[type, ...]


#: A question to NumPy: a ufunc's name, then each operand's dtype, or its class if it is Python's.
Promotion = tuple[str, ...]

#: The dependency of a function that asks for the rank of the range.
RANK = "rank"


class Instance:
    """`result` is None if the function never returns. The counts include those of its callees."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.function = FunctionIR(scope.name)
        self.result: Typed | None = None
        self.remarks: list[str] = []
        #: Each thing asked, with its answer. A callee has none.
        self.dependencies: dict[Path | BuiltInDispatch | Instance | str, object] = {}
        self.promotions: set[Promotion] = set()
        self.family: Family | None = None
        self.operations = 0
        self.call_depth = 0
        self.nesting = 0


class Family:
    """The instances of one function for one set of argument types, newest first."""

    def __init__(self, key: object) -> None:
        self.key = key
        self.instances: list[Instance] = []

    def add(self, instance: Instance) -> None:
        instance.family = self
        self.instances = [instance, *self.instances[: _VARIANTS_KEPT - 1]]


# By hash and by id: a key that held the function would hold its module, and so its kernels.
_families: WeakValueDictionary[int, Family] = WeakValueDictionary()
_sources: WeakValueDictionary[tuple[int, bool], Source] = WeakValueDictionary()


def family_of(key: object) -> Family:
    family = _families.get(hash(key))
    if family is None or family.key != key:
        family = _families[hash(key)] = Family(key)
    return family


def source_of(function: FunctionType, built_in: bool) -> Source:
    source = _sources.get((id(function), built_in))
    if source is None or source.code is not function.__code__:
        source = _sources[id(function), built_in] = Source(function, built_in)
    return source
