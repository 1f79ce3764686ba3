"""What routines need beyond the kernel language. `casts` holds the methods."""

from __future__ import annotations

from typing import Any, NoReturn


def intrinsic(name: str, *operands: Any) -> Any:
    """The C function `name`, which gives the type of its first operand."""
    raise TypeError("only compiled code can call this")


def like(model: Any, value: Any) -> Any:
    """`value` cast to the type of `model`."""
    raise TypeError("only compiled code can call this")


def from_parts(real: Any, imaginary: Any) -> Any:
    """The complex number whose parts have the type of `real`."""
    raise TypeError("only compiled code can call this")


def reinterpret(value: Any, cls: type) -> Any:
    """The number of class `cls` that has the bits of `value`."""
    raise TypeError("only compiled code can call this")


def give_up(exception: type, problem: str) -> NoReturn:
    """Raise where Python would go on. No compiled handler catches it."""
    raise TypeError("only compiled code can call this")
