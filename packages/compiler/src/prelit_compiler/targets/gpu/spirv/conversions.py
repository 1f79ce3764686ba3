"""Hide conversions between integers from LLVM's SPIR-V back-end.

It folds an extension of a truncation into a mask whose operands differ in width, which is invalid.
A call of SPIR-V's own built-in is never folded; OpenCL's `convert_` would get the wrong sign. This
runs last, as LLVM's passes should still see the conversions.
"""

from __future__ import annotations

from prelit_llvm.ir.editing import Editor, rewrite
from prelit_llvm.ir.nodes import Instruction, Module, Operand

_OPENCL_NAMES = {"i8": "char", "i16": "short", "i32": "int", "i64": "long"}
_MANGLED = {"i8": "c", "i16": "s", "i32": "i", "i64": "l"}


def hide_integer_conversions(module: Module) -> None:
    rewrite(module, _hide)


def _hide(editor: Editor, instruction: Instruction) -> Operand | None:
    if instruction.opcode not in ("trunc", "zext", "sext"):
        return None
    (source,) = instruction.operands
    if "i1" in (source.type, instruction.type):
        return _convert_bool(editor, instruction, source)
    sign = "S" if instruction.opcode == "sext" else "U"
    name = f"__spirv_{sign}Convert_R{_OPENCL_NAMES[instruction.type]}"
    symbol = f"@_Z{len(name)}{name}{_MANGLED[source.type]}"
    return editor.call(instruction.type, symbol, source)


def _convert_bool(editor: Editor, instruction: Instruction, source: Operand) -> Operand:
    type_ = instruction.type
    if type_ == "i1":
        bit = editor.emit("and", source.type, source, Operand(source.type, "1"))
        return editor.emit("icmp", type_, bit, Operand(source.type, "0"), predicate="ne")
    one = Operand(type_, "-1" if instruction.opcode == "sext" else "1")
    return editor.emit("select", type_, source, one, Operand(type_, "0"))
