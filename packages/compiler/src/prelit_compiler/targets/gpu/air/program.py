"""From LLVM IR to a metallib: the passes, in their order."""

from __future__ import annotations

from prelit_compiler.targets.gpu.air.arguments import pass_arguments_by_reference
from prelit_compiler.targets.gpu.air.intrinsics import lower_intrinsics
from prelit_compiler.targets.gpu.air.metadata import describe_module
from prelit_compiler.targets.gpu.air.metallib import write_metallib
from prelit_compiler.targets.gpu.air.positions import pass_positions_as_arguments
from prelit_compiler.targets.gpu.air.thread_pointers import (
    load_thread_pointers_as_words,
    verify_thread_pointers,
)
from prelit_compiler.targets.gpu.air.validation import validate
from prelit_llvm.bitcode.writer import write_bitcode
from prelit_llvm.ir.printer import print_module
from prelit_llvm.ir.reader import read_module
from prelit_llvm.machine import TargetModule

# LLVM's passes need a machine. This one diverges as Apple's do, and is the same on every host.
_STAND_IN = "nvptx64-nvidia-cuda", "sm_80"


class AIRProgram:
    def __init__(self, llvm: str) -> None:
        program = TargetModule(llvm, *_STAND_IN)
        # Apple's compiler optimises. LLVM's other passes make what AIR lacks, such as i65.
        program.run_passes("sroa", "aggressive_dce", "simplify_cfg")
        self._text = program.text()
        self._module = module = read_module(self._text)
        kernel = module.functions["@kernel"]
        pass_arguments_by_reference(module, kernel)
        pass_positions_as_arguments(module, kernel)
        lower_intrinsics(module)
        describe_module(module, kernel)
        load_thread_pointers_as_words(module)
        verify_thread_pointers(module)
        validate(module)

    def text(self) -> str:
        return self._text

    def assembly(self) -> str:
        """The AIR, before its pointers are given types."""
        return print_module(self._module)

    def metallib(self) -> bytes:
        return write_metallib({"kernel": write_bitcode(self._module)})
