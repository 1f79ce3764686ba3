"""Arrays."""

from __future__ import annotations

from typing import Any

from prelit.numba.types.abstract import ArrayCompatible, IterableType, Type
from prelit_abi.numba.forms import BYTES


class Buffer(IterableType, ArrayCompatible):
    """The layout is "C" or "F" if it is contiguous in that order, and "A" for any strides."""

    aligned = True
    LAYOUTS = frozenset("CFA")

    def __init__(
        self, dtype: Type, ndim: int, layout: str, readonly: bool = False, name: str | None = None
    ) -> None:
        if layout not in self.LAYOUTS:
            raise ValueError(f"Invalid layout '{layout}'")
        if isinstance(dtype, Buffer):
            from prelit.numba.errors import NumbaTypeError

            raise NumbaTypeError(f"The dtype of a Buffer type cannot itself be a Buffer: {dtype}")
        self.dtype, self.ndim, self.layout, self.mutable = dtype, ndim, layout, not readonly
        qualities = "unaligned " * (not self.aligned) + "readonly " * bool(readonly)
        name = name or f"{qualities}{type(self).__name__.lower()}({dtype}, {ndim}d, {layout})"
        super().__init__(name, ("array", dtype.form, ndim, layout, bool(readonly)))

    @property
    def is_c_contig(self) -> bool:
        return self.layout == "C" or (self.ndim <= 1 and self.is_contig)

    @property
    def is_f_contig(self) -> bool:
        return self.layout == "F" or (self.ndim <= 1 and self.is_contig)

    @property
    def is_contig(self) -> bool:
        return self.layout != "A"

    @property
    def as_array(self) -> Buffer:
        return self


class Array(Buffer):
    def __init__(
        self,
        dtype: Type,
        ndim: int,
        layout: str,
        readonly: bool = False,
        name: str | None = None,
        aligned: bool = True,
    ) -> None:
        if isinstance(dtype, NestedArray):
            ndim += dtype.ndim
            dtype = dtype.dtype
        self.aligned = aligned and getattr(dtype, "aligned", True)
        super().__init__(dtype, ndim, layout, readonly, name)

    def copy(
        self,
        dtype: Type | None = None,
        ndim: int | None = None,
        layout: str | None = None,
        readonly: bool | None = None,
    ) -> Array:
        return Array(
            self.dtype if dtype is None else dtype,
            self.ndim if ndim is None else ndim,
            layout or self.layout,
            not self.mutable if readonly is None else readonly,
            aligned=self.aligned,
        )

    def __repr__(self) -> str:
        return (
            f"Array({self.dtype!r}, {self.ndim}, {self.layout!r}, {not self.mutable}, "
            f"aligned={self.aligned})"
        )


class NestedArray(Array):
    """A field of a record that is an array of a fixed shape."""

    shape: tuple[int, ...]

    def __init__(self, dtype: Type, shape: tuple[int, ...]) -> None:
        if isinstance(dtype, NestedArray):
            shape, dtype = (*shape, *dtype.shape), dtype.dtype
        self.shape = shape
        super().__init__(dtype, len(shape), "C", name=f"nestedarray({dtype}, {shape})")

    @property
    def key(self) -> Any:
        return self.form, self.shape

    def __repr__(self) -> str:
        return f"NestedArray({self.dtype!r}, {self.shape})"


class Bytes(Buffer):
    def __init__(
        self, dtype: Type, ndim: int, layout: str, readonly: bool = True, name: str | None = None
    ) -> None:
        super().__init__(dtype, ndim, layout, True, name)
        self.form = BYTES


class ByteArray(Buffer): ...


class MemoryView(Buffer): ...


def array_from_slices(dtype: Type, axes: Any) -> Array:
    for axis in axes:
        if not isinstance(axis, slice) or axis.start is not None or axis.stop is not None:
            raise KeyError(f"Can only index numba types with slices with no start or stop: {axis}")
    layout = "C" if axes[-1].step == 1 else "F" if axes[0].step == 1 else "A"
    return Array(dtype, len(axes), layout)


Type.array_from_slices = array_from_slices
