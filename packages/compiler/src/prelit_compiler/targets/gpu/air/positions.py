"""Turn queries of a thread's position into the kernel's trailing arguments, as AIR wants them."""

from __future__ import annotations

from prelit_llvm.ir.editing import Editor
from prelit_llvm.ir.nodes import Instruction, Module, Operand, Parameter, ParsedFunction

#: Until this pass, a position is a call of this prefix and the name that Metal gives it.
QUERY = "prelit.position."
POSITION_TYPE = "<3 x i32>"


def pass_positions_as_arguments(module: Module, kernel: ParsedFunction) -> None:
    """Each parameter is named after its position, for the metadata."""
    parameters: dict[str, Parameter] = {}

    def answer(editor: Editor, call: Instruction) -> Operand | None:
        if not call.callee.startswith(f"@{QUERY}"):
            return None
        name = "%" + call.callee.removeprefix(f"@{QUERY}")
        return parameters.setdefault(name, Parameter(POSITION_TYPE, name)).value

    Editor(module, kernel).rewrite(answer)
    kernel.parameters += parameters.values()
