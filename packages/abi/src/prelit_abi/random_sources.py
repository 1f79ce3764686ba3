"""Lend the sources of random numbers to compiled code, and draw from them on its behalf.

A launch that draws natively has one `Loans`, which it drops when it ends or leaves a draw to
Python. Every address comes from here at run time, so stored code serves any release of NumPy.
"""

from __future__ import annotations

import ctypes
import sys
from _random import Random
from functools import cache, partial
from itertools import compress
from operator import call
from typing import Any

import numpy as np

#: Those of `numpy/random/distributions.h` that compiled code calls, without their prefix.
FUNCTIONS = (
    *("beta", "binomial", "bounded_uint64", "chisquare", "exponential", "f", "gamma", "geometric"),
    *("gumbel", "laplace", "logistic", "lognormal", "logseries", "noncentral_chisquare"),
    *("noncentral_f", "normal", "pareto", "poisson", "power", "rayleigh", "standard_cauchy"),
    *("standard_exponential", "standard_gamma", "standard_normal", "standard_t", "triangular"),
    *("uniform", "vonmises", "wald", "weibull", "zipf"),
)
MOST_LOANS = 16
#: The words of a table of loans. The first three are for Python's `random`: the address of a run of
#: its 32-bit outputs, their number, and how many are used. Then comes the address of `FUNCTIONS`.
#: The rest are pairs, up to a zero: the address of a source, and that of its `bitgen_t`.
RUN_START, RUN_LENGTH, RUN_USED, FUNCTION_TABLE, FIRST_LOAN = range(5)
#: It stands for the address of the source behind the functions of `np.random`.
GLOBAL_SOURCE = 1

#: Outputs are taken singly at first, because giving back the rest of a run takes much longer.
_SINGLE_OUTPUTS, _SHORTEST_RUN, _LONGEST_RUN = 32, 1 << 9, 1 << 15
_Table = ctypes.c_int64 * (FIRST_LOAN + 2 * MOST_LOANS + 1)
_pointer_in = ctypes.PYFUNCTYPE(ctypes.c_int64, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


@cache
def _functions() -> ctypes.Array[ctypes.c_void_p]:
    """NumPy exports them for users of cffi."""
    library = ctypes.CDLL(sys.modules["numpy.random._generator"].__file__)
    found = [ctypes.cast(library[f"random_{name}"], ctypes.c_void_p) for name in FUNCTIONS]
    return (ctypes.c_void_p * len(found))(*found)


class Loans:
    """It holds NumPy's own lock of each bit generator, so no other thread draws meanwhile."""

    def __init__(self) -> None:
        self.table = _Table()
        self._sources: list[Any] = []
        self._locks: list[Any] = []
        self._outputs_taken = 0

    def add(self, source: Any) -> None:
        module: Any = np.random
        bits = module.get_bit_generator() if source is None else source._bit_generator
        self.table[FUNCTION_TABLE] = ctypes.addressof(_functions())
        if len(self._sources) == MOST_LOANS:
            self._unlock()
        if bits.lock not in self._locks:
            if not bits.lock.acquire(False):
                self._unlock()  # a thread that waits holds nothing, so there is no deadlock
                bits.lock.acquire()
            self._locks.append(bits.lock)
        place = FIRST_LOAN + 2 * len(self._sources)
        self._sources.append((source, bits))
        key = GLOBAL_SOURCE if source is None else id(source)
        self.table[place : place + 3] = [key, _pointer_in(bits.capsule, b"BitGenerator"), 0]

    def _unlock(self) -> None:
        self.table[FIRST_LOAN] = 0
        self._sources.clear()
        while self._locks:
            self._locks.pop().release()

    def take_run(self) -> None:
        """Python's generator has no lock. It moves on past the run, which so is ours alone."""
        self._python = python = sys.modules["random"].random.__self__
        if self._outputs_taken < _SINGLE_OUTPUTS:
            length, bits = 1, python.getrandbits(32)
        else:
            length = min(max(self._outputs_taken, _SHORTEST_RUN), _LONGEST_RUN)
            state = partial(Random.getstate, python)
            # No other thread can run between these, as all are written in C.
            steps: Any = state, partial(python.getrandbits, 32 * length), state
            self._before, bits, self._after = map(call, steps)
        self._outputs_taken += length
        self._run = (ctypes.c_int64 * length).from_buffer_copy(bits.to_bytes(8 * length, "little"))
        self.table[:FUNCTION_TABLE] = [ctypes.addressof(self._run), length, 0]

    def _give_back_run(self) -> None:
        """Go back to the first unused output, unless another thread has drawn since."""
        rewound = Random(0)
        rewound.setstate(self._before)
        rewound.getrandbits(32 * self.table[RUN_USED])
        # The test and the change are lazy, and then run as one step in C.
        is_untouched = map(self._after.__eq__, map(Random.getstate, [self._python]))
        list(map(Random.setstate, [self._python], compress([rewound.getstate()], is_untouched)))

    def __del__(self) -> None:
        self._unlock()
        if self.table[RUN_LENGTH] > 1:
            self._give_back_run()


def lend(address: int, source: Any) -> int:
    """Add a loan to the `Loans` at an address, and return that of their table."""
    loans: Loans = ctypes.cast(address, ctypes.py_object).value
    if source == "random":
        loans.take_run()
    else:
        loans.add(source)
    return ctypes.addressof(loans.table)


def draw(request: str, source: Any, *values: Any) -> Any:
    """`request` is a function's name and the keywords of the last values. `source` has it."""
    name, *keywords = request.split()
    count = len(values) - len(keywords)
    owner = np.random if source is None else sys.modules[source] if source == "random" else source
    return getattr(owner, name)(*values[:count], **dict(zip(keywords, values[count:], strict=True)))


def draw_array(dtype: np.dtype[Any], rank: int, request: str, *values: Any) -> Any:
    """The same, for code that will read the result as an array of this type."""
    result = np.asarray(draw(request, *values))
    if result.ndim != rank or (result.size and result.dtype != dtype):
        found = f"{result.dtype} with {result.ndim} axes, not {dtype} with {rank}"
        raise TypeError(f"{request.split()[0]}() gave {found}")
    return result


def draw_positions(request: str, length: int, *values: Any) -> Any:
    """The positions that `random.sample` or `random.choices` picks in a sequence."""
    return np.array(draw(request, "random", range(length), *values), np.int64)
