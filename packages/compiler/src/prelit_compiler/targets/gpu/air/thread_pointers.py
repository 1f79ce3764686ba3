"""Load object references as words.

A reference is a pointer in address space 0, which AIR takes for thread memory. When one is loaded
from another space, Apple's compiler keeps only its low 32 bits, so a reference from an array no
longer equals itself. A 64-bit integer that is converted afterwards keeps all its bits.

The pass runs last, so that no optimiser of ours can fold the load and the conversion together.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from prelit_compiler.targets.gpu.air.spaces import THREAD
from prelit_llvm.ir.editing import Editor, add_metadata, rewrite
from prelit_llvm.ir.nodes import Instruction, IRError, Module, Operand
from prelit_llvm.ir.printer import print_instruction
from prelit_llvm.ir.types import member_of, parts_of, shape_of, space_of, spelled

_READS = ("load", "atomicrmw", "cmpxchg")
_VALID_ON_INTEGERS = (
    *("!tbaa", "!tbaa.struct", "!alias.scope", "!noalias", "!invariant.load", "!noundef"),
    *("!nontemporal", "!llvm.access.group", "!dbg"),
)


def load_thread_pointers_as_words(module: Module) -> None:
    rewrite(module, read_as_words)


def verify_thread_pointers(module: Module) -> None:
    for instruction in module.instructions():
        if _reads_thread_pointer(instruction, module.types):
            raise IRError(
                f"a thread pointer would lose its high bits: {print_instruction(instruction)}"
            )


def _reads_thread_pointer(instruction: Instruction, named: Mapping[str, str]) -> bool:
    if instruction.opcode in _READS:
        sources = [instruction.operands[0].type]
    elif instruction.callee.startswith(("@llvm.masked.", "@air.atomic.")):  # none is rewritten
        sources = list(parts_of(instruction.operands[0].type, named))
    else:
        return False
    return any(space_of(source) not in (None, THREAD) for source in sources) and (
        "ptr" in parts_of(instruction.type, named)
    )


def read_as_words(editor: Editor, read: Instruction) -> Operand | None:
    """Return what replaces the instruction, if it reads a thread pointer from another space."""
    named = editor.module.types
    if read.opcode not in _READS or not _reads_thread_pointer(read, named):
        return None
    address, *given = read.operands
    operands = [address, *(editor.cast("ptrtoint", pointer, "i64") for pointer in given)]
    metadata = {kind: node for kind, node in read.metadata.items() if kind in _VALID_ON_INTEGERS}
    if "!nonnull" in read.metadata and read.type == "ptr":
        metadata["!range"] = add_metadata(
            editor.module, [Operand("i64", "1"), Operand("i64", "0")]
        ).text
    words = replace(read, type=_in_words(read.type, named), operands=operands, metadata=metadata)
    return _from_words(editor, editor.add(words), read.type)


def _in_words(type_: str, named: Mapping[str, str]) -> str:
    """The type with i64 for each thread pointer, which has the same layout."""
    if type_ == "ptr":
        return "i64"
    if "ptr" not in parts_of(type_, named):
        return type_
    shape = shape_of(type_, named)
    return spelled(shape._replace(members=tuple(_in_words(each, named) for each in shape.members)))


def _from_words(editor: Editor, words: Operand, type_: str) -> Operand:
    named = editor.module.types
    kind, count, _ = shape_of(type_, named)
    if words.type == type_ or kind in ("pointer", "vector"):
        return editor.cast("inttoptr", words, type_)
    whole = Operand(type_, "undef")
    for index in ((number,) for number in range(count)):
        member = editor.emit(
            "extractvalue", member_of(words.type, index, named), words, indices=index
        )
        member = _from_words(editor, member, member_of(type_, index, named))
        whole = editor.emit("insertvalue", type_, whole, member, indices=index)
    return whole if count else Operand(type_, "zeroinitializer")
