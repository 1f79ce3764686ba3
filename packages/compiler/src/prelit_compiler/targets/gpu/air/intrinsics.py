"""Replace what a code generator would have lowered: LLVM's intrinsics, and `unreachable`."""

from __future__ import annotations

from prelit_llvm.ir.editing import NOTHING, Editor, remove_unused_declarations, rewrite
from prelit_llvm.ir.nodes import Instruction, Module, Operand
from prelit_llvm.ir.types import space_of

_RENAMED = {name: name for name in ("sqrt", "fabs", "floor", "ceil", "trunc", "rint", "fma")}
_RENAMED |= {"ctpop": "popcount", "minnum": "fmin", "maxnum": "fmax"}
_CHOICES = {"smin": "slt", "smax": "sgt", "umin": "ult", "umax": "ugt"}
_HINTS = ("assume", "lifetime")
_SIGN = 1 << 31


def lower_intrinsics(module: Module) -> None:
    rewrite(module, _lower)
    remove_unused_declarations(module)
    for function in module.functions.values():
        if function.name.startswith("@air.atomic."):  # their pointers have the type of the result
            for parameter in function.parameters:
                if space_of(parameter.type) is not None:
                    parameter.pointee = function.result


def _lower(editor: Editor, instruction: Instruction) -> Operand | None:
    if instruction.opcode == "unreachable":  # a thread that seems never to return can hang a GPU
        return editor.emit("ret", "void")
    if not instruction.callee.startswith("@llvm."):
        return None
    _, name, *suffix = instruction.callee.split(".")
    type_, arguments = instruction.type, instruction.arguments
    if name in _HINTS:
        return NOTHING
    if name in _RENAMED:
        return editor.call(type_, f"@air.{_RENAMED[name]}.{suffix[0]}", *arguments)
    if name in _CHOICES:
        first = editor.emit("icmp", "i1", *arguments, predicate=_CHOICES[name])
        return editor.emit("select", type_, first, *arguments)
    if name == "copysign" and type_ == "float":
        parts = [
            editor.emit(
                "and", "i32", editor.cast("bitcast", value, "i32"), Operand("i32", str(mask))
            )
            for value, mask in zip(arguments, (_SIGN - 1, -_SIGN), strict=True)
        ]
        return editor.cast("bitcast", editor.emit("or", "i32", *parts), type_)
    return None
