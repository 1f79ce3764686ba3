"""Pass by reference what other targets pass by value, and read it in place.

A Metal kernel gets such an argument as a buffer in device memory. A copy on the stack survives
optimisation when it is indexed at run time, and Apple's compiler miscompiles some such kernels:
most threads then write nothing. So an argument is copied only if it is used for more than reading.

The pass runs after LLVM's, which have by then removed the uses that only seemed to escape.
"""

from __future__ import annotations

from prelit_compiler.targets.gpu.air.spaces import DEVICE
from prelit_compiler.targets.gpu.air.thread_pointers import read_as_words
from prelit_llvm.ir.editing import NOTHING, Editor, users_in
from prelit_llvm.ir.nodes import Instruction, Module, Operand, Parameter, ParsedFunction
from prelit_llvm.ir.types import layout_of, pointer_in, space_of

_DEVICE_POINTER = pointer_in(DEVICE)
_COPIES = ("@llvm.memcpy.", "@llvm.memmove.")


def pass_arguments_by_reference(module: Module, kernel: ParsedFunction) -> None:
    """Each `byval` parameter becomes a pointer to device memory, with its type as the pointee."""
    for parameter in kernel.parameters:
        by_value = [word for word in parameter.attributes if word.startswith("byval(")]
        if by_value:
            parameter.pointee = by_value[0].removeprefix("byval(")[:-1]
            pointers = _pointers_if_only_read(kernel, parameter.name)
            if pointers is None:
                _copy_to_stack(module, kernel, parameter)
            else:
                _move_to_device(module, kernel, pointers)
            alignment = [word for word in parameter.attributes if word.startswith("align ")]
            parameter.type = _DEVICE_POINTER
            parameter.attributes = ("noalias", "readonly", "captures(none)", *alignment)


def _pointers_if_only_read(kernel: ParsedFunction, argument: str) -> set[str] | None:
    """The names of all pointers into the argument, unless one is used for more than reading."""
    users = users_in(kernel)
    pointers, pending, merges = {argument}, [argument], []
    while pending:
        name = pending.pop()
        for user in users.get(name, ()):
            if user.opcode in ("getelementptr", "phi", "select") and user.type == "ptr":
                if user.name not in pointers:
                    pointers.add(user.name)
                    pending.append(user.name)
                    merges.append(user)
            elif user.opcode == "icmp":  # as ends a loop over the argument
                merges.append(user)
            elif not (user.opcode == "load" or _copies_from(user, name)):
                return None
    merged = {each.text for user in merges for each in user.operands if each.type == "ptr"}
    return pointers if merged - {"undef", "poison"} <= pointers else None


def _copies_from(call: Instruction, name: str) -> bool:
    return call.callee.startswith(_COPIES) and call.operands[0].text != name


def _move_to_device(module: Module, kernel: ParsedFunction, pointers: set[str]) -> None:
    def move(editor: Editor, instruction: Instruction) -> Operand | None:
        operands = instruction.operands
        if not any(operand.text in pointers for operand in operands):
            return None
        if instruction.callee:
            source = Operand(_DEVICE_POINTER, operands[1].text)
            _copy(editor, operands[0], source, *operands[2:4])
            editor.output[-1].argument_attributes = instruction.argument_attributes
            return NOTHING
        instruction.operands = [
            Operand(_DEVICE_POINTER, each.text) if each.type == "ptr" else each for each in operands
        ]
        if instruction.name in pointers:
            instruction.type = _DEVICE_POINTER
        return read_as_words(editor, instruction)  # the argument holds the relocation table

    Editor(module, kernel).rewrite(move)


def _copy_to_stack(module: Module, kernel: ParsedFunction, parameter: Parameter) -> None:
    editor = Editor(module, kernel)
    size, alignment, _ = layout_of(parameter.pointee, module.types)
    stated = [int(word[6:]) for word in parameter.attributes if word.startswith("align ")]
    copy = editor.emit(
        "alloca", "ptr", element=parameter.pointee, alignment=max([alignment, *stated])
    )
    source = Operand(_DEVICE_POINTER, parameter.name)
    _copy(editor, copy, source, Operand("i64", str(size)), Operand("i1", "false"))
    for instruction in kernel.instructions():
        instruction.operands = [copy if v.text == source.text else v for v in instruction.operands]
        if instruction.callee:
            instruction.predicate = ""  # a tail call promises to leave the caller's stack alone
    kernel.blocks[0].instructions[:0] = editor.output


def _copy(
    editor: Editor, target: Operand, source: Operand, size: Operand, volatile: Operand
) -> None:
    name = f"@llvm.memcpy.p{space_of(target.type)}.p{DEVICE}.{size.type}"
    editor.call("void", name, target, source, size, volatile)
