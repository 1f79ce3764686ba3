"""Give pointers their types.

`ptr` is written as a pointer to bytes, and is cast wherever LLVM 14 wants another pointee. Those
other types are spelled "POINTEE addrspace(N)*".
"""

from __future__ import annotations

from dataclasses import replace

from prelit_llvm.ir.editing import Editor
from prelit_llvm.ir.nodes import (
    Block,
    Instruction,
    IRError,
    Module,
    Operand,
    Parameter,
    ParsedFunction,
)
from prelit_llvm.ir.types import member_of, space_of


def pointing_to(pointee: str, pointer: str) -> str:
    space = space_of(pointer)
    if space is None:
        raise IRError(f"{pointer} is not a pointer, which LLVM 14's bitcode needs here")
    return pointer if pointee == "i8" else f"{pointee} addrspace({space})*"


def parameter_type(parameter: Parameter) -> str:
    plain = parameter.pointee == "i8"
    return parameter.type if plain else pointing_to(parameter.pointee, parameter.type)


def result_of_stepping(step: Instruction, module: Module) -> str:
    """The typed result of a getelementptr."""
    # Only the fields of a struct differ in type, and those are chosen by constants.
    indices = (int(each.text) if each.text.isdigit() else 0 for each in step.operands[2:])
    return pointing_to(member_of(step.element, indices, module.types), step.type)


def with_typed_pointers(module: Module, function: ParsedFunction) -> ParsedFunction:
    """Return a copy of a definition, with the casts."""
    blocks = [
        Block(block.name, [replace(each, operands=[*each.operands]) for each in block.instructions])
        for block in function.blocks
    ]
    typed = replace(function, blocks=blocks, parameters=[])
    editor = Editor(module, replace(function, blocks=blocks))
    casts = []
    for parameter in function.parameters:
        type_, name = parameter_type(parameter), parameter.name
        if type_ != parameter.type:
            name = editor.fresh_name()
            casts.append(
                Instruction("bitcast", parameter.type, [Operand(type_, name)], parameter.name)
            )
        typed.parameters.append(Parameter(type_, name))
    editor.rewrite(_cast_pointers)
    blocks[0].instructions[:0] = casts
    return typed


def _cast_pointers(editor: Editor, instruction: Instruction) -> Operand | None:
    opcode, operands, opaque = instruction.opcode, instruction.operands, instruction.type

    def cast(number: int, pointee: str) -> None:
        pointer = operands[number]
        operands[number] = editor.cast("bitcast", pointer, pointing_to(pointee, pointer.type))

    if opcode in ("load", "atomicrmw"):
        cast(0, instruction.type)
    elif opcode == "store":
        cast(1, operands[0].type)
    elif opcode == "cmpxchg":
        cast(0, operands[1].type)
    elif opcode == "call" and instruction.callee in editor.module.functions:
        for number, parameter in enumerate(editor.module.functions[instruction.callee].parameters):
            if parameter.pointee != "i8":
                cast(number, parameter.pointee)
    elif opcode in ("alloca", "getelementptr"):
        if opcode == "alloca":
            type_ = pointing_to(instruction.element, opaque)
        else:
            type_ = result_of_stepping(instruction, editor.module)
            cast(0, instruction.element)
        if type_ != opaque:
            return editor.cast("bitcast", editor.add(replace(instruction, type=type_)), opaque)
    return None
