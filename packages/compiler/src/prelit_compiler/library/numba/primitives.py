"""What the loops of ufuncs and stencils are written with."""

from __future__ import annotations

import operator
from typing import Any, ClassVar, cast

import numpy as np

from prelit_abi.numba import language
from prelit_compiler.frontend.calls import call
from prelit_compiler.frontend.conversions import as_index, number_type
from prelit_compiler.frontend.frame import Frame, RegionEnded
from prelit_compiler.frontend.fusion import is_array
from prelit_compiler.frontend.tables import method
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.nodes import NO_OWNER
from prelit_compiler.ir.scalars import GLOBAL
from prelit_compiler.library.arrays.views import View
from prelit_compiler.library.memory.primitives import as_address
from prelit_compiler.library.scalars.casts import number_for_class
from prelit_compiler.types.values import Typed, compound, literal, static, weak_int


@method(language.word_at)
def _word_at(frame: Frame, address: Typed, position: Typed) -> Typed:
    start = frame.apply(as_address, address)
    return frame.apply(operator.getitem, start, weak_int(as_index(frame, position)))


@method(language.array_at)
def _array_at(frame: Frame, address: Typed, dtype: Typed, shape: Typed, strides: Typed) -> Typed:
    pointer = frame.ir.emit(op.BITCAST, GLOBAL, frame.apply(as_address, address).leaves)
    element = number_for_class(dtype.object)
    return View(element, pointer, shape.leaves, strides.leaves, NO_OWNER).as_array()


@method(language.type_of_call)
def _type_of_call(frame: Frame, function: Typed, /, *arguments: Typed, **keywords: Typed) -> Typed:
    with frame.ir.inside([]):
        try:
            result = call(frame, function, arguments, keywords)
        except RegionEnded:  # it always raises, so any type will do
            return static(np.float64)
    return static(number_type(frame, result).dtype.type)


class _Probe:
    """An array that notes its subscripts. Each use has a subclass, so no instance is reused."""

    python_class = object
    offsets: ClassVar[list[list[int]]]


@method(operator.getitem, _Probe)
def _note_offsets(frame: Frame, probe: Typed, index: Typed) -> Typed:
    offsets = [each.constant for each in (index.members if index.kind == "tuple" else [index])]
    (array,) = probe.members
    if None in offsets:
        raise frame.error("stencil kernel index is not constant, 'neighborhood' option required")
    if len(offsets) != len(View.of(array).shape):
        raise frame.error("Stencil index does not match array dimensionality.")
    cast(Any, probe.type.cls).offsets.append(offsets)
    return frame.apply(operator.getitem, array, index)


@method(language.reach_of)
def _reach_of(frame: Frame, kernel: Typed, /, *arguments: Typed) -> Typed:
    cls: Any = type("Probe", (_Probe,), {"offsets": []})
    probes = [compound("view", [x], cls) if is_array(x) else x for x in arguments]
    _type_of_call(frame, kernel, *probes)
    if not cls.offsets:
        raise frame.error("Stencil kernel with no accesses to relatively indexed arrays.")
    return literal(tuple((min(0, *x), max(0, *x)) for x in zip(*cls.offsets, strict=True)))
