"""Show typed IR as text."""

from __future__ import annotations

from collections.abc import Iterable

from prelit_compiler.ir.nodes import (
    Constant,
    Function,
    Kernel,
    Label,
    Message,
    Operation,
    Region,
    Value,
    walk,
)


def format_function(function: Function) -> str:
    """Show a function, followed by all that it calls."""
    functions = [function]
    for caller in functions:
        for operation in walk(caller.body):
            if operation.opcode == "call" and operation.attribute not in functions:
                functions.append(operation.attribute)
    return "\n".join(_Printer(functions).function(each) for each in functions)


class _Printer:
    def __init__(self, functions: list[Function]) -> None:
        self._functions = functions
        self._values: dict[Value, int] = {}
        self._labels: dict[Label, int] = {}
        self._lines: list[str] = []

    def function(self, function: Function) -> str:
        parameters = self._definitions(function.parameters)
        self._lines.append(
            f"function {self._name(function)}({parameters}) -> {self._label(function.end)} {{"
        )
        if isinstance(function, Kernel):
            self._region(function.prologue, "  ")
        self._region(function.body, "  ")
        return "\n".join([*self._lines, "}", ""])

    def _name(self, function: Function) -> str:
        namesakes = [each for each in self._functions if each.name == function.name]
        return function.name + (f".{namesakes.index(function)}" if len(namesakes) > 1 else "")

    def _region(self, region: Region, indent: str) -> None:
        for operation in region:
            self._lines.append(indent + self._operation(operation))
            for position, inner in enumerate(operation.regions):
                self._lines[-1] += " else {" if position else " {"
                self._region(inner, indent + "  ")
                self._lines.append(indent + "}")

    def _operation(self, operation: Operation) -> str:
        words = [operation.opcode]
        attribute = operation.attribute
        if operation.result is not None:
            words.insert(0, f"{self._definitions([operation.result])} =")
        if operation.opcode == "jump":
            words.append(f"^{self._labels.get(operation.target, '?')}")
        elif operation.opcode == "call":
            words.append(self._name(attribute))
        elif isinstance(attribute, Message):
            words.append(
                f"[{str(attribute.subject or attribute.action).replace(':', ' ').split()[-1]}]"
            )
        elif attribute is not None:
            parts = attribute if isinstance(attribute, tuple) else (attribute,)
            words.append(f"[{' '.join(map(str, parts))}]")
        if operation.opcode == "loop":
            words.append(f"{self._label(operation.head)} from")
        if operation.operands:
            words.append(", ".join(map(self._use, operation.operands)))
        if operation.regions or operation.opcode == "call":
            words.append(f"-> {self._label(operation.end)}")
        return " ".join(words)

    def _label(self, label: Label) -> str:
        number = self._labels.setdefault(label, len(self._labels))
        return f"^{number}({self._definitions(label.parameters)})"

    def _definitions(self, values: Iterable[Value]) -> str:
        return ", ".join(f"{self._use(value)}: {value.type.name}" for value in values)

    def _use(self, value: Value) -> str:
        if isinstance(value, Constant):
            return repr(value.value)
        return f"%{self._values.setdefault(value, len(self._values))}"
