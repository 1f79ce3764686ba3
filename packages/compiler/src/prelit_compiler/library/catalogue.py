"""Load the library. Importing a module adds its methods to the tables.

What every kernel may need is imported here. The other families wait until a compile calls them.
"""

from __future__ import annotations

import operator
from collections.abc import Callable

import numpy as np

import prelit_compiler.library.arrays.attributes
import prelit_compiler.library.arrays.indexing
import prelit_compiler.library.containers.captured
import prelit_compiler.library.containers.iterators
import prelit_compiler.library.containers.ranges
import prelit_compiler.library.containers.reductions
import prelit_compiler.library.containers.tuples
import prelit_compiler.library.math.functions
import prelit_compiler.library.objects
import prelit_compiler.library.printing
import prelit_compiler.library.scalars.arithmetic
import prelit_compiler.library.scalars.attributes
import prelit_compiler.library.scalars.casts
import prelit_compiler.library.scalars.comparisons
import prelit_compiler.library.scalars.dtypes
import prelit_compiler.library.workitems  # noqa: F401
from prelit_abi.language import prange
from prelit_abi.library_names import library_name
from prelit_compiler.frontend import iteration, services
from prelit_compiler.frontend.attributes import get_attribute, set_attribute
from prelit_compiler.frontend.tables import BASE, DEVICE, NUMBA, is_numpys
from prelit_compiler.library.scalars.casts import NUMBER_CLASSES
from prelit_compiler.syntax.nonlocals import Content
from prelit_compiler.types.heap import Changing, Error, Held, List, Pointing, Source, TypedDict
from prelit_compiler.types.objects import ByteCodes, Characters

_LIBRARY = "prelit_compiler.library"


def _is_from(module: str) -> Callable[[object], bool]:
    return lambda function: (library_name(function) or "").startswith(f"{module}:")


NEW_ARRAYS = (
    *(np.empty, np.zeros, np.ones, np.full, np.empty_like, np.zeros_like, np.ones_like),
    *(np.full_like, np.copy, np.ndarray.copy, np.ndarray),
)
BASE.defer(f"{_LIBRARY}.arrays.creation", *NEW_ARRAYS)
BASE.defer(f"{_LIBRARY}.arrays.advanced_indexing", services.pick, services.place)
BASE.defer(f"{_LIBRARY}.arrays.loops", services.materialise, services.assign_array)
BASE.defer(f"{_LIBRARY}.arrays.ufuncs", services.elementwise)
BASE.defer_operand(
    f"{_LIBRARY}.arrays.ufuncs",
    0,
    np.ndarray,
    *(operator.iadd, operator.isub, operator.imul, operator.itruediv, operator.ifloordiv),
    *(operator.imod, operator.ipow, operator.ilshift, operator.irshift),
    *(operator.iand, operator.ior, operator.ixor),
)
_AS_NUMBERS = f"{_LIBRARY}.arrays.as_numbers"
BASE.defer_operand(
    _AS_NUMBERS, 0, np.ndarray, operator.truth, operator.index, int, float, complex, *NUMBER_CLASSES
)
for _class in (tuple, List, range):
    BASE.defer_operand(_AS_NUMBERS, 0, _class, *NUMBER_CLASSES)
BASE.defer_operand(_AS_NUMBERS, 0, np.number, get_attribute)
BASE.defer_operand(_AS_NUMBERS, 0, np.bool_, get_attribute)
BASE.defer_operand(_AS_NUMBERS, 0, np.datetime64, get_attribute)
BASE.defer_operand(f"{_LIBRARY}.numpy.attribute_assignment", 0, np.ndarray, set_attribute)
for _grid in (np.mgrid, np.ogrid, np.r_, np.c_):
    BASE.defer_class(f"{_LIBRARY}.numpy.grids", type(_grid))
BASE.defer_operand(f"{_LIBRARY}.numpy.products", 0, np.ndarray, operator.matmul, operator.imatmul)
BASE.defer_operand(f"{_LIBRARY}.numpy.products", 1, np.ndarray, operator.matmul)
BASE.defer_unknown(f"{_LIBRARY}.numpy.families", is_numpys)
BASE.defer(f"{_LIBRARY}.boundary.arguments", services.given_containers)
BASE.defer(f"{_LIBRARY}.boundary.boxing", services.hold, services.return_object)
BASE.defer(
    f"{_LIBRARY}.containers.generators",
    *(
        services.new_generator_state,
        services.start_generator,
        services.count_waiting,
        iter,
        next,
        map,
        filter,
    ),
)
BASE.defer(f"{_LIBRARY}.containers.lists", list, services.list_display, services.unpack_with_star)
BASE.defer(
    f"{_LIBRARY}.containers.sorting", sorted, list.sort, operator.itemgetter, operator.attrgetter
)
BASE.defer_class(f"{_LIBRARY}.containers.nonlocals", Content)
BASE.defer_modules(f"{_LIBRARY}.math.complex_functions", "cmath")
BASE.defer_modules(f"{_LIBRARY}.containers.heaps", "heapq", "_heapq")
BASE.defer(f"{_LIBRARY}.containers.dicts", dict, services.dict_display, services.dict_from_keys)
BASE.defer(f"{_LIBRARY}.containers.sets", set, services.set_display)
BASE.defer(f"{_LIBRARY}.memory.methods", services.matches)
BASE.defer(f"{_LIBRARY}.parallel.loops", prange)

BASE.defer_class(f"{_LIBRARY}.random.numpy_draws", Source)
BASE.defer_unknown(f"{_LIBRARY}.random.numpy_draws", _is_from("numpy.random"))
BASE.defer_unknown(f"{_LIBRARY}.random.python_draws", _is_from("random"))

_TIMES = f"{_LIBRARY}.scalars.times"
BASE.defer(_TIMES, services.cast_time, np.datetime64, np.timedelta64, np.isnat)
BASE.defer_class(_TIMES, np.datetime64)
BASE.defer_class(_TIMES, np.timedelta64)
_RECORDS = f"{_LIBRARY}.records.methods"
BASE.defer_class(_RECORDS, Changing)
BASE.defer(_RECORDS, object.__setattr__, services.fill_objects)

_CAPTURED = f"{_LIBRARY}.captured_containers"
BASE.defer_operand(
    _CAPTURED, 0, dict, get_attribute, iteration.prepare, operator.contains, services.find_captured
)
BASE.defer_operand(_CAPTURED, 0, list, get_attribute)
BASE.defer_operand(_CAPTURED, 0, set, operator.contains)
BASE.defer_operand(_CAPTURED, 0, frozenset, operator.contains)

_PARTS = f"{_LIBRARY}.exception_parts"
BASE.defer_operand(_PARTS, 0, Error, get_attribute, type, operator.truth)
BASE.defer_class(_PARTS, Held)

_STRINGS = f"{_LIBRARY}.strings.methods"
BASE.defer_class(_STRINGS, Characters)
BASE.defer(
    _STRINGS,
    *(str, repr, ascii, format, bin, oct, hex, ord, chr),
    *(services.string_from_object, services.hash_string),
    *(services.format_field, services.join_pieces),
)
BASE.defer_operand(
    _STRINGS,
    0,
    str,
    *(len, hash, get_attribute, iteration.prepare, *vars(str).values()),
    *(operator.lt, operator.le, operator.gt, operator.ge),
    *(operator.getitem, operator.mul, operator.mod),
)
BASE.defer(
    f"{_LIBRARY}.strings.elements", services.read_text, services.write_text, services.compare_texts
)
_BYTES = f"{_LIBRARY}.strings.byte_strings"
BASE.defer(_BYTES, bytes, np.ndarray.tobytes)
BASE.defer_class(_BYTES, bytes)
BASE.defer_class(_BYTES, ByteCodes)
BASE.defer_operand(_STRINGS, 1, str, operator.mul)
BASE.defer_operand(_STRINGS, 1, object, int)  # with a base

_NUMBA = f"{_LIBRARY}.numba"
BASE.defer(
    f"{_NUMBA}.catalogue",
    *(services.call_numba, services.operate_in_numba, services.numba_attribute),
    *(services.cast_to_form, services.numba_type, services.plain_form),
)
BASE.defer(
    f"{_NUMBA}.handles", services.from_handle, services.make_lasting, services.declare_container
)
BASE.defer(f"{_NUMBA}.literal_dicts", services.literal_dict)
for _table in (BASE, NUMBA):
    _table.defer_class(f"{_NUMBA}.handles", TypedDict)  # which `{}` makes in the dialect
BASE.defer(f"{_NUMBA}.pointers", services.from_address, services.pointer_to_data)
BASE.defer_modules(f"{_NUMBA}.first_class", "prelit_abi.numba.foreign")
BASE.defer_class(f"{_NUMBA}.first_class", Pointing)
BASE.defer(f"{_NUMBA}.first_class", services.cast_to_pointer, services.call_first_class)
BASE.defer(f"{_NUMBA}.intrinsics", services.call_intrinsic)
BASE.defer(f"{_NUMBA}.with_blocks", services.run_with)
BASE.defer_modules(f"{_NUMBA}.catalogue", "prelit_abi.numba.language")

#: In the order in which they are asked.
BUILT_IN_TABLES = (DEVICE, BASE)
