"""Edits that several passes need."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from prelit_llvm.ir.nodes import Instruction, Module, Operand, Parameter, ParsedFunction
from prelit_llvm.ir.printer import aggregate


class Editor:
    """Rewrites a function instruction by instruction."""

    def __init__(self, module: Module, function: ParsedFunction) -> None:
        self.module = module
        self.function = function
        self.output: list[Instruction] = []
        self._taken = {each.name for each in function.instructions()}
        self._taken.update(each.name for each in function.parameters)
        self._taken.update(each.name for each in function.blocks)
        self._count = len(self._taken)

    def fresh_name(self) -> str:
        self._count += 1
        while f"%e{self._count}" in self._taken:
            self._count += 1
        return f"%e{self._count}"

    def add(self, instruction: Instruction) -> Operand:
        """Insert before the instruction being rewritten. A result gets a new name."""
        instruction.name = "" if instruction.type == "void" else self.fresh_name()
        self.output.append(instruction)
        return instruction.value

    def emit(self, opcode: str, type_: str, *operands: Operand, **fields: Any) -> Operand:
        return self.add(Instruction(opcode, type_, list(operands), **fields))

    def cast(self, opcode: str, value: Operand, type_: str) -> Operand:
        return value if value.type == type_ else self.emit(opcode, type_, value)

    def call(self, result: str, name: str, *arguments: Operand) -> Operand:
        """Call a function, which is declared if need be."""
        if name not in self.module.functions:
            parameters = [Parameter(argument.type) for argument in arguments]
            self.module.functions[name] = ParsedFunction(
                name, result, parameters, attributes=("nounwind",)
            )
        return self.emit("call", result, *arguments, Operand("ptr", name))

    def rewrite(self, rule: Callable[[Editor, Instruction], Operand | None]) -> None:
        """Apply a rule, which returns the value that replaces an instruction, or None to keep it.

        An instruction without a result is removed by returning `NOTHING`.
        """
        replaced: dict[str, Operand] = {}
        for block in self.function.blocks:
            self.output = []
            for instruction in block.instructions:
                value = rule(self, instruction)
                if value is None:
                    self.output.append(instruction)
                elif instruction.name:
                    replaced[instruction.name] = value
            block.instructions = self.output
        if replaced:
            replace_uses(self.function, replaced)


NOTHING = Operand("void", "")


def rewrite(module: Module, rule: Callable[[Editor, Instruction], Operand | None]) -> None:
    for function in definitions(module):
        Editor(module, function).rewrite(rule)


def definitions(module: Module) -> list[ParsedFunction]:
    return [function for function in module.functions.values() if function.blocks]


def replace_uses(function: ParsedFunction, replaced: Mapping[str, Operand]) -> None:
    """Replace operands by name. A replacement that is itself replaced is followed."""
    for instruction in function.instructions():
        operands = instruction.operands
        for number, operand in enumerate(operands):
            while operand.text in replaced and replaced[operand.text] != operand:
                operand = operands[number] = replaced[operand.text]


def users_in(function: ParsedFunction) -> dict[str, list[Instruction]]:
    """For each local name that is used, the instructions that use it."""
    users: dict[str, list[Instruction]] = {}
    for instruction in function.instructions():
        for name in {each.text for each in instruction.operands if each.text[0] == "%"}:
            users.setdefault(name, []).append(instruction)
    return users


def remove_unused_declarations(module: Module) -> None:
    used = {operand.text for each in module.instructions() for operand in each.operands}
    module.functions = {n: f for n, f in module.functions.items() if f.blocks or n in used}


def add_metadata(module: Module, elements: Sequence[Operand]) -> Operand:
    """Add a node, and return the reference to it."""
    number = len(module.metadata)
    while f"!{number}" in module.metadata:
        number += 1
    module.metadata[f"!{number}"] = aggregate("metadata", "node", elements)
    return Operand("metadata", f"!{number}")
