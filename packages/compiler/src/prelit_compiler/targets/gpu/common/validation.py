"""Refuse IR that a code generator is not known to handle. LLVM would end the process, or worse."""

from __future__ import annotations

from collections.abc import Collection

from prelit_abi.errors import CompileError
from prelit_llvm.ir.nodes import Instruction, Module

#: All that the shared emitter makes.
OPCODES = frozenset(
    {
        *("add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "shl", "lshr", "ashr", "and", "or"),
        *("xor", "fadd", "fsub", "fmul", "fdiv", "fneg", "icmp", "fcmp", "select", "phi"),
        *("trunc", "zext", "sext", "fptoui", "fptosi", "uitofp", "sitofp", "fptrunc", "fpext"),
        *("bitcast", "inttoptr", "getelementptr", "alloca", "load", "store", "call"),
        *("br", "switch", "ret"),
    }
)
INTRINSICS = frozenset(
    {
        *("sqrt", "fabs", "copysign", "floor", "ceil", "trunc", "rint", "fma", "minnum", "maxnum"),
        *("ctpop", "smin", "smax", "umin", "umax"),
    }
)
TYPES = frozenset({"void", "label", "i1", "i8", "i16", "i32", "i64", "float", "double"})


def validate(
    module: Module,
    target: str,
    opcodes: Collection[str] = OPCODES,
    intrinsics: Collection[str] = INTRINSICS,
    types: Collection[str] = TYPES,
) -> None:
    """`intrinsics` are named by the word after "llvm."."""
    for instruction in module.instructions():
        if problem := _problem(instruction, opcodes, intrinsics, types):
            raise cannot_take(target, problem)


def cannot_take(target: str, problem: str) -> CompileError:
    return CompileError(
        f"prelit made {problem}, which the target {target!r} cannot take\n"
        "  hint: this is a fault in prelit; please report it with the kernel"
    )


def _problem(
    instruction: Instruction,
    opcodes: Collection[str],
    intrinsics: Collection[str],
    types: Collection[str],
) -> str | None:
    if instruction.opcode not in opcodes:
        return f"the instruction `{instruction.opcode}`"
    callee = instruction.callee
    if callee.startswith("%") or (
        callee.startswith("@llvm.") and callee.split(".")[1] not in intrinsics
    ):
        return f"a call of {callee}"
    for type_ in (instruction.type, *(operand.type for operand in instruction.operands)):
        if type_ not in types and not type_.startswith("ptr"):
            return f"a value of type {type_}"
    return None
