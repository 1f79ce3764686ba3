"""Index arrays and structured elements, checking bounds and telling `memory` of each access.

Kernels hold the real arrays, so a debugger shows them as they are. `name` is the array's
expression in the source, for messages.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from prelit.interpreter.conversions import INTEGERS, NUMBERS, convert_for_store, type_name
from prelit.interpreter.memory import READ, UPDATE, WRITE, Array, memory_of
from prelit.interpreter.state import Index, current
from prelit.interpreter.values import tell_owner_of_write
from prelit_abi.errors import CompileError


def load(container: Array | np.void, key: Any, name: str) -> Any:
    array, key, name = _resolve_field(container, key, name)
    index = check_index(array, key, name)
    if index is None:
        return array[key]
    if array.dtype.names is None:  # a structured element is a view, and reads nothing yet
        memory_of(current.get()).touch(READ, array, index, name)
    return array[index]


def store(container: Array | np.void, key: Any, value: Any, name: str, kind: str = WRITE) -> None:
    array, key, name = _resolve_field(container, key, name)
    index = check_index(array, key, name)
    prepare_write(array, name)
    if array.dtype.names is not None:
        key = key if index is None else (*index, ...)  # a view, even of one element
        _store_fields(array[key], value, name)
        return
    if isinstance(value, np.ndarray):
        raise CompileError(f"cannot assign an array to `{name}`; copy the elements in a loop")
    if isinstance(value, tuple) and index is None and array[key].ndim == 1:
        _store_items(array[key], value, name)
        return
    value = convert_for_store(value, array.dtype.type)
    memory = memory_of(current.get())
    if index is None:
        view = array[key]
        for element in np.ndindex(view.shape):
            memory.write(view, element, value, name)
    elif kind == WRITE:
        memory.write(array, index, value, name)
    else:
        memory.touch(kind, array, index, name)
        array[index] = value


class Update:
    """An augmented assignment to an element, from its read to its write. It is indivisible."""

    def __init__(self, array: Array, index: Index, name: str) -> None:
        self._array, self._index, self._name = array, index, name
        self._memory = memory_of(current.get())
        self._memory.touch(UPDATE, array, index, name)
        self._old = array[index]

    @classmethod
    def begin(cls, container: Array | np.void, key: Any, name: str) -> Update | None:
        """Read the element, or return None if `key` names anything but one number."""
        array, key, name = _resolve_field(container, key, name)
        index = check_index(array, key, name)
        return None if index is None or array.dtype.kind in "OV" else cls(array, index, name)

    def operand(self) -> Any:
        """Python reads before the right side runs, but if that waited, others may have updated."""
        is_stale = self._memory.was_updated_by_another(self._array, self._index)
        return self._array[self._index] if is_stale else self._old

    def finish(self, value: Any) -> None:
        store(self._array, self._index, value, self._name, UPDATE)


def elements(array: Array, name: str) -> Iterator[Any]:
    """Iterate over the first axis, reading each element when its turn comes."""
    if not array.ndim:
        raise CompileError(f"cannot iterate over `{name}`, which has no axes")
    return (load(array, position, name) for position in range(len(array)))


def prepare_write(array: Array, name: str) -> None:
    if not array.flags.writeable:
        raise ValueError(f"cannot write to `{name}`, which is read-only")
    if array.dtype.kind == "O":
        raise CompileError(f"cannot write to `{name}`: references are never stored")
    tell_owner_of_write(array)


def check_index(array: Array, key: Any, name: str) -> Index | None:
    """Return the element that `key` names, counted from the start, or None if it names a view."""
    shape = array.shape
    parts = key if isinstance(key, tuple) else (key,)
    used = len(parts)
    index = []
    axis = 0
    for part in parts:
        if part is None or part is ...:
            used -= 1
    if used > len(shape):
        raise CompileError(f"too many indices for `{name}`, whose shape is {shape}")
    for part in parts:
        if type(part) in INTEGERS:
            position, extent = int(part), shape[axis]
            if not -extent <= position < extent:
                raise IndexError(
                    f"index {position} is out of bounds for axis {axis} of `{name}`, "
                    f"whose shape is {shape}"
                )
            index.append(position % extent)
            axis += 1
        elif type(part) is slice:
            axis += 1
        elif part is ...:
            axis += len(shape) - used
        elif part is not None:
            raise CompileError(f"`{name}` takes integers and slices, not {type_name(part)}")
    return tuple(index) if len(index) == len(parts) == len(shape) else None


def _resolve_field(container: Array | np.void, key: Any, name: str) -> tuple[Array, Any, str]:
    """Turn access to a field into plain indexing of a view."""
    if isinstance(container, np.void):
        field = key if isinstance(key, str) else (container.dtype.names or ())[key]
        view = _field(np.asarray(container), field, name)
        return view, (), f"{name}.{field}"
    if isinstance(key, str):
        return _field(container, key, name), ..., f"{name}.{key}"
    return container, key, name


def _field(array: Array, field: str, name: str) -> Array:
    if field not in (array.dtype.names or ()):
        raise CompileError(f"`{name}` has no field {field!r}")
    return array[field]


def _store_items(view: Array, values: tuple[Any, ...], name: str) -> None:
    if len(values) not in (1, len(view)):
        raise ValueError(f"cannot assign {len(values)} values to {len(view)} elements")
    for position in range(len(view)):
        store(view, position, values[position % len(values)], name)


def _store_fields(target: Array, value: Any, name: str) -> None:
    # Field by field, so that each is converted as by a store and padding is never touched.
    fields = target.dtype.names or ()
    if type(value) in NUMBERS:
        values = [value] * len(fields)
    elif isinstance(value, np.void):
        values = [load(value, field, "the assigned value") for field in value.dtype.names or ()]
    elif isinstance(value, tuple):
        values = list(value)
    else:
        raise CompileError(f"cannot assign {type_name(value)} to a structured element of `{name}`")
    if len(values) != len(fields):
        raise CompileError(f"`{name}` has {len(fields)} fields, but got {len(values)} values")
    for field, part in zip(fields, values, strict=True):
        if isinstance(part, np.ndarray) and isinstance(value, np.void):  # a field with a shape
            for index in np.ndindex(part.shape):
                element = load(part, index, "the assigned value")
                store(target[field], (..., *index), element, f"{name}.{field}")
        else:
            _store_rows(target[field], (), target.dtype[field].shape, part, f"{name}.{field}")


def _store_rows(
    field: Array, index: tuple[int, ...], shape: tuple[int, ...], value: Any, name: str
) -> None:
    """Store in a field whose own axes that `index` has not taken have this `shape`."""
    if not shape or not isinstance(value, tuple):
        store(field, (..., *index, *[slice(None)] * len(shape)), value, name)
        return
    if len(value) != shape[0]:
        raise CompileError(f"`{name}` has {shape[0]} elements, but got {len(value)} values")
    for position, row in enumerate(value):
        _store_rows(field, (*index, position), shape[1:], row, name)
