"""The methods of a `vectorize` function, as compiled code calls them. All of these are compiled."""

from __future__ import annotations

from typing import Any

import numpy as np


def reduce_call(kernel: Any, identity: Any, is_reorderable: bool, name: str) -> Any:
    def reduce(_: Any, array: Any, axis: Any = 0, dtype: Any = None, initial: Any = None) -> Any:
        if axis is None:
            axes = tuple(k for k, _ in enumerate(array.shape))
        else:
            axes = axis if isinstance(axis, tuple) else (axis,)
        if len(axes) > 1 and not is_reorderable:
            problem = "is not reorderable, so at most one axis may be specified"
            raise ValueError(f"reduction operation '{name}' {problem}")
        parts = np.moveaxis(array, axes, tuple(k - len(axes) for k, _ in enumerate(axes)))
        out = np.empty(
            parts.shape[: parts.ndim - len(axes)], array.dtype if dtype is None else dtype
        )
        for index in np.ndindex(out.shape):
            items = np.ravel(parts[index])
            if initial is not None:
                out[index] = initial
            elif len(items):
                out[index], items = items[0], items[1:]
            elif identity is None:
                raise ValueError(
                    f"zero-size array to reduction operation {name} which has no identity"
                )
            else:
                out[index] = identity
            for item in items:
                out[index] = kernel(out[index], item)
        return out[()] if out.ndim == 0 else out

    return reduce


def reduceat_call(kernel: Any) -> Any:
    def reduceat(
        _: Any, array: Any, indices: Any, axis: Any = 0, dtype: Any = None, out: Any = None
    ) -> Any:
        values, starts = np.asarray(array), np.asarray(indices)
        if starts.ndim > 1:
            raise ValueError('Expect "indices" array to have at most 1 dimension')
        lines = np.moveaxis(values, axis, -1)
        totals = np.empty(
            (*lines.shape[:-1], len(starts)), values.dtype if dtype is None else dtype
        )
        for start in starts:
            if not 0 <= start < lines.shape[-1]:
                raise IndexError(f"index {start} out-of-bounds in reduceat")
        for index in np.ndindex(lines.shape[:-1]):
            line, row = lines[index], totals[index]
            for k in range(len(starts)):
                row[k] = line[starts[k]]
                for item in line[
                    starts[k] + 1 : starts[k + 1] if k + 1 < len(starts) else len(line)
                ]:
                    row[k] = kernel(row[k], item)
        result = np.moveaxis(totals, -1, axis)
        if out is None:
            return result.copy()
        if out.shape != result.shape:
            raise ValueError("operands could not be broadcast together with remapped shapes")
        out[...] = result
        return out

    return reduceat


def at_call(kernel: Any, inputs: int) -> Any:
    def at(_: Any, a: Any, indices: Any, b: Any = None) -> None:
        places = np.asarray(np.arange(a.size).reshape(a.shape)[indices])
        if inputs == 1:
            if b is not None:
                raise ValueError("second operand provided when ufunc is unary")
            for place in places.flat:
                a.flat[place] = kernel(a.flat[place])
        elif b is None:
            raise ValueError("second operand needed for ufunc")
        else:
            for place, value in zip(
                places.flat, np.broadcast_to(b, places.shape).flat, strict=True
            ):
                a.flat[place] = kernel(a.flat[place], value)

    return at
