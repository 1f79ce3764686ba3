"""Compile the mathematical routines as functions of their own, once for each type and width.

A call costs little beside the routine, and a kernel with many of them stays quick to compile.
"""

from __future__ import annotations

from collections.abc import Sequence

from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import Query
from prelit_compiler.ir.builder import Builder
from prelit_compiler.ir.nodes import KernelIR, Operation
from prelit_compiler.ir.nodes import Value as TypedValue
from prelit_compiler.ir.scalars import Scalar
from prelit_compiler.targets.cpu.control import Control
from prelit_compiler.targets.cpu.emitter import Emitter
from prelit_compiler.targets.cpu.lanes import full_mask
from prelit_compiler.targets.cpu.versions import Version
from prelit_compiler.targets.interface import TargetDefaults
from prelit_compiler.transforms.math_routines import expand_math
from prelit_llvm.builder import FunctionBuilder, Value, lanes_of


class _WithoutLibrary(TargetDefaults):
    name = "the CPU"

    def has_math(self, name: str, scalar: Scalar) -> bool:
        return False


class _RoutineEmitter(Emitter):
    def poll(self, cost: Value | int, loop: Operation | None = None) -> None:
        """A routine's loops are short, and it cannot reach the host."""


def define_routines(caller: Emitter) -> None:
    """Add to the module each routine that the kernel calls."""
    for symbol, (operation, types) in caller.routines.items():
        _define(caller, symbol, _typed(operation), types)


def _typed(operation: Operation) -> KernelIR:
    kernel = KernelIR(operation.attribute)
    ir = Builder(kernel.body)
    ir.site = operation.site
    operands = [
        ir.emit(op.QUERY, x.type, (), Query("operand", n)) for n, x in enumerate(operation.operands)
    ]
    result = ir.math(operation.attribute, *operands)
    kernel.end.parameters = [TypedValue(result.type)]
    ir.jump(kernel.end, [result])
    expand_math(kernel, _WithoutLibrary())
    return kernel


def _define(caller: Emitter, symbol: str, kernel: KernelIR, types: Sequence[str]) -> None:
    lanes = lanes_of(types[0])
    b = FunctionBuilder(caller.b.module, symbol, types[0], types)
    emitter = _RoutineEmitter(b, Version(kernel, 0, lanes or 1), caller.launch, caller.machine)
    for number, parameter in enumerate(b.parameters):
        emitter.queries["operand", number] = (emitter.varying if lanes else emitter.affine)(
            parameter
        )
    emitter.mask = full_mask(b, emitter.mask_type)
    control = Control(emitter, set())
    control.lower_region(kernel.prologue)
    control.lower_body(kernel, b.entry)
    (result,) = kernel.end.parameters
    b.terminate(f"ret {emitter.held(result, emitter.get(result))}")
