"""Compile a module whose intrinsics are replaced for this machine, with every access checked."""

import subprocess
import tempfile
from enum import IntFlag
from pathlib import Path

import llvmlite.binding as llvm

from prelit_llvm.ir.editing import Editor, definitions, remove_unused_declarations, rewrite
from prelit_llvm.ir.nodes import Operand
from prelit_llvm.ir.printer import print_module
from prelit_llvm.ir.types import layout_of, pointer_in, space_of
from prelit_llvm.machine import TargetModule, host_triple
from prelit_test_support import tools


class Memory(IntFlag):
    """As in runtime.h."""

    DEVICE = 1
    LOCAL = 2
    PRIVATE = 4
    ARGUMENTS = 8
    CONSTANT = 16


_WRITABLE = Memory.DEVICE | Memory.LOCAL | Memory.PRIVATE
_TARGET_ATTRIBUTES = ('"target-cpu"', '"target-features"')


def compile_module(module, spaces):
    """Return a shared library, as bytes. `spaces` gives the `Memory` of each address space.

    Functions that are only declared must be LLVM's portable intrinsics, or those of libm.
    """
    rewrite(module, lambda editor, instruction: _check(editor, instruction, spaces))
    _announce_variables(module)
    remove_unused_declarations(module)
    module.triple = module.data_layout = ""
    for function in definitions(module):
        kept = (each for each in function.attributes if not each.startswith(_TARGET_ATTRIBUTES))
        function.attributes = tuple(kept)
    # Unoptimised, each barrier stays one call, whose address tells it from the others.
    program = TargetModule(print_module(module), host_triple(), llvm.get_host_cpu_name(), effort=0)
    with tempfile.TemporaryDirectory() as folder:
        code, library = Path(folder, "kernel.o"), Path(folder, "kernel.so")
        code.write_bytes(program.object_code())
        link = [tools.find("cc"), "-shared", "-Wl,-Bsymbolic", "-o", library, code, "-lm"]
        subprocess.run(link, check=True)
        return library.read_bytes()


def _check(editor, instruction, spaces):
    def check(pointer, size, alignment, writes):
        memories = spaces[space_of(pointer.type)] & (_WRITABLE if writes else ~Memory(0))
        address = editor.cast("addrspacecast", pointer, "ptr")
        limits = Operand("i64", str(alignment or 1)), Operand("i32", str(int(memories)))
        editor.call("void", "@executor_check", address, editor.cast("zext", size, "i64"), *limits)

    def size_of(type_):
        return Operand("i64", str(layout_of(type_, editor.module.types).size))

    opcode, operands = instruction.opcode, instruction.operands
    if opcode == "load":
        check(operands[0], size_of(instruction.type), instruction.alignment, writes=False)
    elif opcode == "store":
        check(operands[1], size_of(operands[0].type), instruction.alignment, writes=True)
    elif opcode in ("atomicrmw", "cmpxchg"):
        size = size_of(operands[1].type)
        check(operands[0], size, int(size.text), writes=True)
    elif instruction.callee.startswith(("@llvm.memcpy", "@llvm.memmove", "@llvm.memset")):
        check(operands[0], operands[2], 1, writes=True)
        if operands[1].type != "i8":
            check(operands[1], operands[2], 1, writes=False)
    elif opcode == "unreachable":
        editor.call("void", "@executor_unreachable")
    instruction.scope = ""


def _announce_variables(module):
    start = module.functions["@start"]
    editor = Editor(module, start)
    for variable in module.variables.values():
        if variable.constant:
            pointer = Operand(pointer_in(variable.space), variable.name)
            size = Operand("i64", str(layout_of(variable.element, module.types).size))
            address = editor.cast("addrspacecast", pointer, "ptr")
            editor.call("void", "@executor_add_constant", address, size)
    start.blocks[0].instructions[:0] = editor.output
