"""Typed functions, and their sharing between the compiles and back-ends of a process.

An instance lists what its inference depended on, in order. Another compile may use it if each of
those look-ups and dispatches gives the same answer there; checking them records the same edges
that inferring again would. Kernels keep their instances alive, and nothing here does.
"""

from __future__ import annotations

from collections.abc import Hashable
from types import FunctionType
from typing import NamedTuple
from weakref import WeakValueDictionary

from prelit_compiler.frontend.recorder import Path
from prelit_compiler.ir import opcodes as op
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


class Setting(NamedTuple):
    """A question about the compile as a whole, on whose answer an instance may depend."""

    subject: Hashable


#: The number of axes of the range, which is 0 in sequential code.
RANK = Setting("rank")
#: Whether it is sequential code for a target that has calls and a heap.
IS_HOST_CODE = Setting("host code")
#: The names of the launch's arguments whose values the code has asked to be compiled for.
CONSTANT_ARGUMENTS = Setting("constant arguments")
#: Whether all numbers reach Python as its own, as they do from a function of Numba's.
HAS_NUMBA_BOUNDARY = Setting("Numba's boundary")
#: Whether a recursive call is specialised on its constants, so as to end at compile time.
UNROLLS_RECURSION = Setting("unrolls recursion")


class Instance:
    """`result` is None if the function never returns."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.function = FunctionIR(scope.name)
        self.result: Typed | None = None
        self.remarks: list[str] = []
        #: Each thing asked, with its answer. A callee has none.
        self.dependencies: dict[Path | BuiltInDispatch | Instance | Setting, object] = {}
        self.promotions: set[Promotion] = set()
        self.family: Family | None = None
        #: With all its callees inlined, and with only those that always are.
        self.operations = self.own_operations = 0
        #: Those of all its operations, and of its callees'.
        self.effects = 0
        #: Whether it is still being inferred, so that its result is only a guess.
        self.is_open = False
        self.is_recursive = False
        #: Whether a guess at its result has been used, and so must turn out to be right.
        self.must_settle = False
        #: The unfinished instances whose results were guessed in inferring it.
        self.waits_on: set[Instance] = set()

    @property
    def uses_runtime(self) -> bool:
        return bool(self.effects & op.USES_RUNTIME)

    @property
    def converges(self) -> bool:
        return bool(self.effects & op.CONVERGES)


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
