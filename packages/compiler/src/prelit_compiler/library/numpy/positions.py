"""The positions of the elements that are not zero."""

from __future__ import annotations

from typing import Any

import numpy as np

from prelit_abi.language import unroll
from prelit_compiler.frontend.tables import routine
from prelit_compiler.library.arrays.mask_routines import flat_positions
from prelit_compiler.library.arrays.options import refuse


@routine(np.flatnonzero)
def flatnonzero(a: Any) -> Any:
    return flat_positions(np.atleast_1d(np.asarray(a)))


@routine(np.nonzero)
@routine(np.ndarray.nonzero)
def nonzero(a: Any) -> Any:
    a = np.asarray(a)
    if a.ndim == 0:
        refuse("an array without axes has no positions; pass np.atleast_1d() of it")
    return _unravelled(flat_positions(a), a.shape)


def _unravelled(positions: Any, shape: Any) -> Any:
    if len(shape) == 1:
        return (positions,)
    return (*_unravelled(positions // shape[-1], shape[:-1]), positions % shape[-1])


@routine(np.argwhere)
def argwhere(a: Any) -> Any:
    a = np.asarray(a)
    columns = nonzero(a)
    result = np.empty((a.ndim, len(columns[0])), np.int64)
    for axis in unroll(range(a.ndim)):
        result[axis] = columns[axis]
    return result.T
