"""Expand constant expressions, so that a rewrite of instructions meets every operation."""

from __future__ import annotations

from dataclasses import replace

from prelit_llvm.ir.editing import Editor, definitions
from prelit_llvm.ir.nodes import Module, Operand


def expand_constant_expressions(module: Module) -> None:
    """Turn the constant expressions among operands into instructions, at the function's start."""
    for function in definitions(module):
        editor = Editor(module, function)
        expanded: dict[str, Operand] = {}
        for instruction in function.instructions():
            instruction.operands = [_expanded(editor, v, expanded) for v in instruction.operands]
        function.blocks[0].instructions[:0] = editor.output


def _expanded(editor: Editor, value: Operand, expanded: dict[str, Operand]) -> Operand:
    if value.expression is None:
        return value
    if value.text not in expanded:
        operands = [_expanded(editor, each, expanded) for each in value.expression.operands]
        expanded[value.text] = editor.add(replace(value.expression, operands=operands, metadata={}))
    return expanded[value.text]
