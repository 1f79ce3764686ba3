"""Models of where Apple's compiler and GPUs depart from LLVM's meaning."""

from dataclasses import replace

from prelit_llvm.ir.editing import rewrite
from prelit_llvm.ir.nodes import Operand
from prelit_llvm.ir.types import member_of, parts_of, shape_of


def truncate_thread_pointers(module):
    """Keep only 32 bits of each pointer in address space 0 that is read from another space."""

    def rule(editor, read):
        if read.opcode in ("load", "atomicrmw", "cmpxchg") and read.operands[0].type != "ptr":
            if "ptr" in parts_of(read.type, module.types):
                return _truncated(editor, editor.add(replace(read)))
        return None

    rewrite(module, rule)


def _truncated(editor, value):
    named = editor.module.types
    kind, count, _ = shape_of(value.type, named)
    if "ptr" not in parts_of(value.type, named):
        return value
    if kind in ("pointer", "vector"):
        low = editor.cast("ptrtoint", value, value.type.replace("ptr", "i32"))
        return editor.cast("inttoptr", low, value.type)
    whole = Operand(value.type, "undef")
    for index in zip(range(count)):
        part = editor.emit(
            "extractvalue", member_of(value.type, index, named), value, indices=index
        )
        whole = editor.emit(
            "insertvalue", value.type, whole, _truncated(editor, part), indices=index
        )
    return whole


def flush_subnormals(module):
    """Make float arithmetic and comparisons take a subnormal number for zero."""

    def flushed(editor, value):
        bits = editor.cast("bitcast", value, "i32")
        exponent = editor.emit("and", "i32", bits, Operand("i32", str(0xFF << 23)))
        is_tiny = editor.emit("icmp", "i1", exponent, Operand("i32", "0"), predicate="eq")
        zero = editor.emit("and", "i32", bits, Operand("i32", str(-1 << 31)))
        return editor.cast("bitcast", editor.emit("select", "i32", is_tiny, zero, bits), "float")

    def rule(editor, instruction):
        if instruction.opcode not in ("fadd", "fsub", "fmul", "fdiv", "fcmp"):
            return None
        operands = [flushed(editor, operand) for operand in instruction.operands]
        result = editor.add(replace(instruction, operands=operands))
        return result if instruction.opcode == "fcmp" else flushed(editor, result)

    rewrite(module, rule)
