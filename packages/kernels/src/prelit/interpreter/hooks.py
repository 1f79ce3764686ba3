"""What rewritten code calls. `rewrite` shows the syntax that each hook stands for.

Operators arrive by their names in the `operator` module. `name` is the source text of the value
that is indexed, for messages.
"""

from __future__ import annotations

import operator
from collections.abc import Iterable
from typing import Any

import numpy as np

from prelit.interpreter import operators
from prelit.interpreter.arrays import Update
from prelit.interpreter.calls import callee as callee
from prelit.interpreter.calls import find_overload
from prelit.interpreter.conversions import NUMBERS
from prelit.interpreter.exact_arithmetic import fold_exactly
from prelit.interpreter.integers import for_update
from prelit.interpreter.numba_calls import find_rule
from prelit.interpreter.operators import OPERATORS
from prelit.interpreter.operators import get_attribute as get_attribute
from prelit.interpreter.scheduler import Stopped, scheduler_of
from prelit.interpreter.state import current
from prelit.interpreter.values import captured as captured

#: The nesting of a target list: None for a single target, else a pattern for each part.
Pattern = tuple["Pattern", ...] | None

make_slice = slice


def operate(operation: str, *operands: Any) -> Any:
    function = getattr(operator, operation)
    method = find_overload(function, operands) or find_rule(function, operands)
    return (method or OPERATORS[function])(*operands)


def operate_by_call(operation: str, left: Any, right: Any, constant_power: bool) -> Any:
    """The slower way, for the operators that `callee` has to refine: powers and in-place ones."""
    return callee(getattr(operator, operation), constant_power=constant_power)(left, right)


def operate_on_constants(operation: str, *operands: Any) -> Any:
    """An int that is computed from constants keeps its value at any size."""
    is_overloaded = find_overload(getattr(operator, operation), operands)
    if not is_overloaded and (exact := fold_exactly(operation, operands)) is not None:
        return exact
    if operation == "pow":
        return operate_by_call(operation, operands[0], operands[1], constant_power=True)
    return operate(operation, *operands)


def operate_on_target(operation: str, left: Any, right: Any, is_left: bool) -> Any:
    """One side comes from the variable that is assigned, as in `total = total + x`."""
    if is_left:
        return operate(operation, left, for_update(left, right))
    return operate(operation, for_update(right, left), right)


def compare(operation: str, left: Any, right: Any) -> Any:
    if operation in ("in", "not in"):
        return operators.truth(operate("contains", right, left)) == (operation == "in")
    return operate(operation, left, right)


class Link:
    """An operand in a chain of comparisons, with the operator to its left."""

    def __init__(self, value: Any, operation: str = "") -> None:
        self.value = value
        self.operation = operation

    def __lt__(self, right: Link) -> Any:
        return condition(compare(right.operation, self.value, right.value))


class _Condition:
    def __init__(self, value: Any) -> None:
        self.value = value

    def __bool__(self) -> bool:
        return operators.truth(self.value)


def condition(value: Any) -> Any:
    """Wrap a value whose truth Python is about to test, if that may run the user's code."""
    return value if type(value) in NUMBERS else _Condition(value)


def outcome(value: Any) -> Any:
    """Undo `condition`."""
    return value.value if type(value) is _Condition else value


def get_item(container: Any, key: Any, name: str) -> Any:
    if method := find_overload(operator.getitem, (container, key)):
        return method(container, key)
    return operators.get_item(container, key, name)


class Items:
    """Stands in for a container in the target of an assignment."""

    def __init__(self, container: Any, name: str) -> None:
        self.container = container
        self.name = name

    def __getitem__(self, key: Any) -> Any:
        return get_item(self.container, key, self.name)

    def __setitem__(self, key: Any, value: Any) -> None:
        if method := find_overload(operator.setitem, (self.container, key, value)):
            method(self.container, key, value)
        else:
            operators.set_item(self.container, key, value, self.name)

    def begin_update(self, key: Any) -> Update | None:
        is_array = isinstance(self.container, np.ndarray | np.void)
        if not is_array or find_overload(operator.getitem, (self.container, key)):
            return None
        return Update.begin(self.container, key, self.name)


class Attributes(Items):
    def __getitem__(self, key: Any) -> Any:
        return get_attribute(self.container, key, self.name)

    def __setitem__(self, key: Any, value: Any) -> None:
        operators.set_attribute(self.container, key, value, self.name)

    def begin_update(self, key: Any) -> Update | None:
        is_field = isinstance(self.container, np.void) and key in (self.container.dtype.names or ())
        return Update.begin(self.container, key, self.name) if is_field else None


def fetch(target: Items, key: Any) -> tuple[Items, Any, Any]:
    """The first half of an augmented assignment, which reads before the right side runs."""
    return target, key, target.begin_update(key) or target[key]


def update(
    operation: str, fetched: tuple[Items, Any, Any], value: Any, constant_power: bool
) -> None:
    target, key, old = fetched
    is_element = isinstance(old, Update)
    new = operate_by_call(operation, old.operand() if is_element else old, value, constant_power)
    if is_element and not find_overload(operator.setitem, (target.container, key, new)):
        old.finish(new)
    else:
        target[key] = new


def iterate(values: Any, name: str, pattern: Pattern = None) -> Iterable[Any]:
    """Iterate, preparing each item to be unpacked by `pattern`."""
    items = operators.iterate(values, name)
    return items if pattern is None else (unpack(item, name, pattern) for item in items)


def unpack(value: Any, name: str, pattern: Pattern) -> Any:
    """Read the arrays that a target list is about to take apart."""
    if pattern is None:
        return value
    parts = tuple(operators.iterate(value, name))
    if len(parts) != len(pattern):
        return parts
    return tuple(unpack(part, name, inner) for part, inner in zip(parts, pattern, strict=True))


def poll() -> bool:
    """End a loop after Ctrl-C, which Python itself delivers to the main thread alone."""
    if scheduler_of(current.get()).stopped:
        raise Stopped
    return True
