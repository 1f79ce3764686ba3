"""What the loops of ufuncs and stencils are written with."""

from __future__ import annotations

import operator

import numpy as np

from prelit_abi.numba import language
from prelit_compiler.frontend.calls import call
from prelit_compiler.frontend.conversions import as_index, number_type
from prelit_compiler.frontend.frame import Frame, RegionEnded
from prelit_compiler.frontend.tables import method
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.nodes import NO_OWNER
from prelit_compiler.ir.scalars import GLOBAL
from prelit_compiler.library.arrays.views import View
from prelit_compiler.library.memory.primitives import as_address
from prelit_compiler.library.scalars.casts import number_for_class
from prelit_compiler.types.values import Typed, static, weak_int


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
