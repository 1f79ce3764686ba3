"""The one wrapper of LAPACK that a library, QuantEcon, takes from `numba.np.linalg`."""

from __future__ import annotations

import ctypes
from functools import cache
from typing import Any

import numpy as np

from prelit.numba.dispatcher import Dispatcher
from prelit.numba.drop_in.placeholders import placeholder
from prelit.numba.extending.c_types import get_cython_function_address

_LETTERS = {"float32": "s", "float64": "d", "complex64": "c", "complex128": "z"}


class _LAPACK:
    @staticmethod
    @cache
    def numba_xgesv(dtype: Any) -> Dispatcher:
        """It takes pointers to matrices in Fortran's order, and returns LAPACK's `info`."""
        name = f"{_LETTERS[dtype.form]}gesv"
        address = get_cython_function_address("scipy.linalg.cython_lapack", name)
        gesv = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 8)(address)

        def solve(
            kind: int, n: int, nrhs: int, a: Any, lda: int, ipiv: Any, b: Any, ldb: int
        ) -> Any:
            ints = np.empty(5, np.int32)
            ints[0], ints[1], ints[2], ints[3] = n, nrhs, lda, ldb
            gesv(
                *(ints.ctypes, ints[1:].ctypes, a, ints[2:].ctypes, ipiv),
                *(b, ints[3:].ctypes, ints[4:].ctypes),
            )
            return ints[4]

        return Dispatcher(solve)

    def __getattr__(self, name: str) -> Any:
        return placeholder(f"numba.np.linalg._LAPACK.{name}")
