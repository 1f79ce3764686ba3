"""Describe the values around a parallel loop, for the passes that make its turns safe."""

from __future__ import annotations

from collections.abc import Iterator

from prelit_abi.describe import ValueDescription
from prelit_compiler.analysis.sharing import flags_of_shared
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.recorder import Path
from prelit_compiler.ir.attributes import Input
from prelit_compiler.ir.builder import integer
from prelit_compiler.ir.nodes import Argument, FunctionIR, Value
from prelit_compiler.ir.scalars import GLOBAL
from prelit_compiler.transforms.races.turns import SharedArray, Surroundings
from prelit_compiler.types.arrays import Array, Element, Struct, element_of
from prelit_compiler.types.base import Type
from prelit_compiler.types.compounds import Compound
from prelit_compiler.types.heap import (
    Generator,
    HeapObject,
    MutableRecord,
    SharedObject,
    types_within,
)
from prelit_compiler.types.objects import Characters
from prelit_compiler.types.values import Typed


class SharedValues:
    """The variables as the body sees them.

    Each array has new values for its address and strides. An access then shows which array it goes
    through, even if two have leaves in common.
    """

    def __init__(self, frame: Frame) -> None:
        self._frame = frame
        self._arrays: list[SharedArray] = []
        self._inputs: dict[Value, Input] = {}
        self._renamed: dict[tuple[Value, ...], Typed] = {}
        #: For each leaf, the type that it belongs to.
        self._types: dict[Value, Type] = {}
        self.variables = {name: self._share(x) for name, x in frame.variables.items()}
        self.captured = {name: self._share(x) for name, x in frame.captured.items()}

    def _share(self, value: Typed) -> Typed:
        type_ = value.type
        if isinstance(type_, Compound):
            leaves = [leaf for member in value.members for leaf in self._share(member).leaves]
            return Typed(type_, leaves, value.origin)
        self._types |= dict.fromkeys(value.leaves, type_)
        if not isinstance(type_, Array):
            return value
        if value.leaves not in self._renamed:
            outer = list(value.leaves[: len(value.leaves) - type_.is_owned])
            leaves = list(value.leaves)
            for place in (0, *range(1 + type_.rank, len(outer))):
                leaves[place] = Value(outer[place].type)
                self._inputs[leaves[place]] = Input(len(self._arrays), place)
            outer += [integer(type_.element.size)] if type_.contiguous else []
            description = _describe(type_.element, type_.rank, type_.contiguous)
            self._arrays.append(SharedArray(description, outer))
            self._renamed[value.leaves] = Typed(type_, leaves, value.origin)
        return self._renamed[value.leaves]

    def around(self, turn: FunctionIR, own: int) -> Surroundings:
        flags, is_nested = {}, False
        for value in turn.parameters[1 + own :]:
            type_ = self._types.get(value)
            is_plain = isinstance(type_, Array | Struct) or (type_ and type_.cls is Characters)
            if not is_plain or value.type == GLOBAL:
                flags[value] = flags_of_shared(value.type)
            is_nested |= type_ is not None and sum(_objects_within(type_)) > 1
        return Surroundings(own, self._arrays, self._inputs, flags, is_nested, self._describe)

    def _describe(self, path: Path) -> Argument:
        found = self._frame.inference.recorder.finding(path)
        if not isinstance(found, ValueDescription) or found.kind != "array":
            return Argument("", "number")
        return _describe(element_of(found.dtype), found.rank, found.is_contiguous)


def _describe(element: Element, rank: int, is_contiguous: bool) -> Argument:
    return Argument(
        "",
        "array",
        rank=rank,
        element_size=element.size,
        is_contiguous=is_contiguous,
        is_structured=isinstance(element, Struct),
    )


def _objects_within(type_: Type) -> Iterator[int]:
    """An instance or a generator counts as two, since its type does not say what it holds."""
    for part in types_within(type_):
        is_opaque = isinstance(part, MutableRecord | SharedObject | Generator)
        yield 2 if is_opaque else isinstance(part, HeapObject)
