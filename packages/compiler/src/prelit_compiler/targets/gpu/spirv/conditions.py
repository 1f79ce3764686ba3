"""Write `a or b` as a selection.

Intel's GPU compiler widens a logical or to bytes. If the operands then prove equal, it takes the
result for a reversal of one bit, and crashes. This runs last, as LLVM's passes make such ors.
"""

from __future__ import annotations

from prelit_llvm.ir.editing import Editor, rewrite
from prelit_llvm.ir.nodes import Instruction, Module, Operand


def select_for_logical_or(module: Module) -> None:
    rewrite(module, _select)


def _select(editor: Editor, instruction: Instruction) -> Operand | None:
    if (instruction.opcode, instruction.type) != ("or", "i1"):
        return None
    first, second = instruction.operands
    return editor.emit("select", "i1", first, Operand("i1", "true"), second)
