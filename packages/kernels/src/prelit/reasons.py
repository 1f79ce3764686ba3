"""Say in words why a stored specialisation does not hold."""

from __future__ import annotations

import struct

import numpy as np

from prelit_cache.edges import Description, Edge, Trail


def explain_failure(expected: Edge, trail: Trail) -> str:
    """`trail` ends with what was found in place of `expected`."""
    parent, step, key, _, before = expected
    now, value = trail.edges[-1][-1], trail.values[-1]
    if step == "method":
        function, *classes = (_name(trail.resolve(each)) for each in key)
        method = f"{value.__module__}.{value.__name__}" if callable(value) else "the built-in one"
        return f"the method for {function}({', '.join(classes)}) is now {method}"
    subject = f"{step} `{key}`" if key is not None else f"the {step}"
    if parent:
        subject += f" of {_name(trail.values[parent])}"
    if before[0] == now[0] == "function":
        return f"the function in {subject} has changed"
    return f"{subject} changed from {_show(before)} to {_show(now)}"


def _name(value: object) -> str:
    return str(getattr(value, "__name__", type(value).__name__))


def _show(description: Description) -> str:
    kind, *details = description
    if kind != "constant":
        return " ".join(map(str, description))
    name, value = details
    if name in ("float", "complex"):
        real, imaginary = struct.unpack("<dd", value)
        return repr(real if name == "float" else complex(real, imaginary))
    return repr(np.frombuffer(value, getattr(np, name))[0] if isinstance(value, bytes) else value)
