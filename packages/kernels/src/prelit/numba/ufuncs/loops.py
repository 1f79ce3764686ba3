"""The loops around a ufunc's kernel, for NumPy and for compiled callers. All of these are compiled.

NumPy gives an inner loop three addresses: of the operands' pointers, of the sizes, and of the
strides. The first size counts the turns, and each operand's first stride leads to its next turn.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from prelit_abi.language import unroll
from prelit_abi.numba.language import array_at, prange, type_of_call, word_at


def elementwise_loop(kernel: Any, dtypes: Any, sizes: Any, is_parallel: bool, key: str) -> Any:
    """With the elements' `sizes`, it takes only contiguous operands. `key` tells it from others."""
    count = len(dtypes)

    def loop(operands: int, turns: int, steps: int) -> bool:
        length = word_at(turns, 0)
        arrays: Any = ()
        for k in unroll(range(count)):
            step = word_at(steps, k)
            if sizes is not None:
                if step != sizes[k]:
                    return False
                step = sizes[k]
            arrays += (array_at(word_at(operands, k), dtypes[k], (length,), (step,)),)
        # In `reduce` and `accumulate`, each turn reads what the one before has written.
        follows = word_at(operands, 0) + word_at(steps, 0) == word_at(operands, count - 1)
        if key == "" or (is_parallel and (follows or word_at(steps, count - 1) == 0)):
            return False
        for i in prange(length):
            arrays[-1][i] = kernel(*tuple(each[i] for each in arrays[:-1]))
        return True

    return loop


def generalized_loop(kernel: Any, dtypes: Any, axes: Any, ranks: Any, sizes: Any, key: str) -> Any:
    """By operand, `axes` has the numbers of the core sizes, and `ranks` what the kernel takes.

    A scalar is taken as a number, or else as an array of one element.
    """
    count = len(dtypes)

    def loop(operands: int, turns: int, steps: int) -> bool:
        length, place = word_at(turns, 0), count
        arrays: Any = ()
        for k in unroll(range(count)):
            shape: Any = (length,)
            strides: Any = (word_at(steps, k),)
            for axis in unroll(range(len(axes[k]))):
                shape += (word_at(turns, 1 + axes[k][axis]),)
                strides += (word_at(steps, place),)
                place += 1
            if ranks[k] > len(axes[k]):
                shape, strides = (length, 1), (strides[0], np.dtype(dtypes[k]).itemsize)
            elif sizes is not None and ranks[k] > 0:
                if strides[-1] != sizes[k] and shape[-1] > 1:
                    return False
                strides = (*strides[:-1], sizes[k])
            arrays += (array_at(word_at(operands, k), dtypes[k], shape, strides),)
        for i in prange(length):
            kernel(*tuple(each[i] for each in arrays))
        return key != ""

    return loop


def elementwise_call(kernel: Any, inputs: int) -> Any:
    """What compiled code calls for a `vectorize` function on arrays."""

    def call(*operands: Any) -> Any:
        arrays = tuple(np.asarray(each) for each in operands[:inputs])
        shape = np.broadcast_shapes(*tuple(each.shape for each in (*arrays, *operands[inputs:])))
        views = tuple(np.broadcast_to(each, shape) for each in arrays)
        if len(operands) > inputs:
            out = operands[inputs]
            if out.shape != shape:
                raise ValueError("the output of this ufunc does not have the broadcast shape")
        else:
            corner = tuple(0 for _ in shape)
            out = np.empty(shape, type_of_call(kernel, *tuple(each[corner] for each in views)))
        for index in np.ndindex(shape):
            out[index] = kernel(*tuple(each[index] for each in views))
        return out

    return call


def generalized_call(kernel: Any, inputs: int, axes: Any, ranks: Any, names: int) -> Any:
    """The same for `guvectorize`. It has so many `names` for sizes."""
    count = len(axes)

    def call(*operands: Any) -> None:
        arrays, sizes = tuple(np.asarray(each) for each in operands), np.full(names, -1)
        outer: Any = ()
        for k in unroll(range(count)):
            rank = arrays[k].ndim - len(axes[k])
            outer = np.broadcast_shapes(outer, arrays[k].shape[:rank])
            for axis in unroll(range(len(axes[k]))):
                size, name = arrays[k].shape[rank + axis], axes[k][axis]
                if sizes[name] != -1 and sizes[name] != size:
                    raise ValueError("an operand has a mismatch in one of its core dimensions")
                sizes[name] = size
        views: Any = ()
        for k in unroll(range(count)):
            view, rank = arrays[k], arrays[k].ndim - len(axes[k])
            if view.shape[:rank] != outer and k >= inputs:
                raise ValueError("Loop and array shapes are incompatible for an output")
            if k < inputs and len(outer) > 0:
                view = np.broadcast_to(view, outer + view.shape[rank:])
            views += (np.expand_dims(view, -1) if ranks[k] > len(axes[k]) else view,)
        for index in np.ndindex(outer):
            kernel(*tuple(each[index] for each in views))

    return call
