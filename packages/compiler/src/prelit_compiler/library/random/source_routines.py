"""Reach a source of random numbers: natively while it is lent, or else through Python.

A source is a `Generator` or a `RandomState`, None for that of `np.random`, or "random". In a call
through `prelit.numba`, the last two stand for states that Python's own draws do not share.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from prelit_abi import WORD, heap
from prelit_abi import random_sources as sources
from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.instances import HAS_NUMBA_BOUNDARY
from prelit_compiler.frontend.tables import intrinsic
from prelit_compiler.library.boundary.calling import held_object, in_python
from prelit_compiler.library.memory.primitives import (
    as_address,
    block_of,
    c_call,
    context,
    count_references,
    in_order,
)
from prelit_compiler.library.memory.runtime_routines import release
from prelit_compiler.types.heap import Address
from prelit_compiler.types.values import Typed, literal

DIALECT = Dialect.MACHINE
SPECIALISES = False

# The words of NumPy's `bitgen_t`.
_STATE, _NEXT_DOUBLE = 0, 3


@in_order
def ask(function: Any, *arguments: Any) -> Any:
    """Give back all that is lent, and call Python."""
    loans = as_address(context()[heap.CONTEXT_LOANS])
    context()[heap.CONTEXT_LOANS] = context()[heap.CONTEXT_LOAN_TABLE] = 0
    release(loans)
    return in_python(function, *arguments)


def _table() -> Address:
    return as_address(context()[heap.CONTEXT_LOAN_TABLE])


@intrinsic
def _has_own_states(frame: Frame) -> Typed:
    return literal(bool(frame.setting(HAS_NUMBA_BOUNDARY)))


@in_order
def _borrow(source: Any) -> None:
    if not context()[heap.CONTEXT_LOANS]:
        holder = in_python(sources.Loans, _has_own_states())
        count_references(block_of(holder), 1)
        context()[heap.CONTEXT_LOANS] = block_of(holder)
    loans = as_address(context()[heap.CONTEXT_LOANS])[heap.BLOCK_HEADER]
    table = in_python(sources.lend, loans, source)
    context()[heap.CONTEXT_LOAN_TABLE] = c_call("PyLong_AsLongLong", int, held_object(table))


def _key(source: Any) -> int:
    return sources.GLOBAL_SOURCE if source is None else int(as_address(source))


@in_order
def _find_loan(source: Any) -> Address:
    while True:
        loan = _table() + sources.FIRST_LOAN * WORD
        while _table() and loan[sources.LOAN_SOURCE]:
            if loan[sources.LOAN_SOURCE] == _key(source):
                return loan
            loan += sources.LOAN_WORDS * WORD
        _borrow(source)


def _loan_of(source: Any) -> Address:
    """It holds until the next draw from another source, or through Python."""
    first = _table() + sources.FIRST_LOAN * WORD
    return first if _table() and first[sources.LOAN_SOURCE] == _key(source) else _find_loan(source)


def spare_of(source: Any) -> Address:
    """It is null if only NumPy can draw this source's normal numbers."""
    return as_address(_loan_of(source)[sources.LOAN_SPARE])


def pythons_spare() -> Address:
    if not _table() or not _table()[sources.SPARE_IS_LENT]:
        _borrow("spare")
    return _table() + sources.PYTHONS_SPARE * WORD


def next_double(source: Any) -> Any:
    bits = as_address(_loan_of(source)[sources.LOAN_BITS])
    return c_call(as_address(bits[_NEXT_DOUBLE]), float, as_address(bits[_STATE]))


def call_numpy(source: Any, position: int, result: type, *arguments: Any) -> Any:
    """Call one of `sources.FUNCTIONS`."""
    bits = as_address(_loan_of(source)[sources.LOAN_BITS])
    function = as_address(as_address(_table()[sources.FUNCTION_TABLE])[position])
    return c_call(function, result, bits, *arguments)


def mask_for(span: Any) -> Any:
    """The least number of the form 2**n - 1 that is no less than a uint64."""
    for shift in (1, 2, 4, 8, 16, 32):
        span |= span >> np.uint64(shift)
    return span


def next_output() -> int:
    """The next 32 bits of Python's generator."""
    if not _table() or _table()[sources.RUN_USED] == _table()[sources.RUN_LENGTH]:
        _borrow("run")
    table = _table()
    used = table[sources.RUN_USED]
    table[sources.RUN_USED] = used + 1
    return as_address(table[sources.RUN_START])[used >> 1] >> (32 * (used & 1)) & 0xFFFFFFFF


def next_fraction() -> float:
    """53 bits, from the tops of two outputs."""
    high = next_output() >> 5
    return (high * 2**26 + (next_output() >> 6)) * 2.0**-53
