"""Load the dialect. As in the main catalogue, rarer families wait until they are called."""

from __future__ import annotations

import operator

import prelit_compiler.library.numba.arithmetic
import prelit_compiler.library.numba.calls
import prelit_compiler.library.numba.declarations
import prelit_compiler.library.numba.language  # noqa: F401
from prelit_abi.numba import language
from prelit_compiler.frontend import services
from prelit_compiler.frontend.tables import BASE

BASE.defer(f"{__package__}.constructors", services.call_stand_in)
BASE.defer_operand(f"{__package__}.constructors", 0, type, operator.getitem)


BASE.defer(f"{__package__}.primitives", language.word_at, language.array_at, language.type_of_call)
