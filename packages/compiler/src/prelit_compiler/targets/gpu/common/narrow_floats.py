"""For a device without float64: make weak floats float32, and refuse a real float64."""

from __future__ import annotations

from typing import Any

from prelit_compiler.analysis.pointers import Pointers
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import Message
from prelit_compiler.ir.folding import make_constant
from prelit_compiler.ir.nodes import Constant, KernelIR, Operation, Value, incoming_values, walk
from prelit_compiler.ir.scalars import FLOAT32, FLOAT64, WEAK_FLOAT
from prelit_compiler.syntax.diagnostics import error_at

_NARROW_FORMS = {("number", name): ("number", f"narrow {name}") for name in ("float", "complex")}


def _refuse_float64_data(kernel: KernelIR) -> None:
    """Blame an argument or a captured array, if one is the cause."""
    pointers, operations = Pointers(kernel), list(walk(kernel.body))
    numbers = {x.result: x for x in kernel.prologue if x.opcode is op.INPUT and _needs_float64(x)}
    for operation in operations:
        sources = [numbers[each] for each in operation.operands if each in numbers]
        is_access = bool(operation.operands) and operation.operands[0].type.kind == "p"
        if is_access and _needs_float64(operation):
            sources[:0] = pointers.roots_of(operation.operands[0])
        for source in sources:
            if source.opcode is op.INPUT:
                problem = (
                    f"`{kernel.argument_of(source).name}` holds float64, which the device lacks"
                )
                hint = "convert it with .astype(np.float32), or np.complex64 if it is complex"
                raise error_at(operation.site, problem, hint)


def narrow_floats(kernel: KernelIR) -> None:
    operations = [*kernel.prologue, *walk(kernel.body)]
    wide = list(filter(_needs_float64, operations))
    if wide:
        _refuse_float64_data(kernel)
        raise error_at(
            next((each.site for each in wide if each.site), None),
            "this is a float64, which the device lacks",
            "use float32; NumPy also gives float64 for `/` on integers, and for int32 with a float",
        )
    for operation in operations:
        operation.operands = list(map(_narrowed, operation.operands))
        if isinstance(operation.attribute, Message):
            pieces = _with_narrow_forms(operation.attribute.pieces)
            operation.attribute = operation.attribute._replace(pieces=pieces)
    for value in (*(each.result for each in operations), *incoming_values(kernel.body)):
        if value is not None:
            _narrowed(value)


def _needs_float64(operation: Operation) -> bool:
    return any(x is not None and x.type == FLOAT64 for x in (operation.result, *operation.operands))


def _narrowed(value: Value) -> Value:
    if value.type == WEAK_FLOAT:
        if isinstance(value, Constant):  # other kernels share it
            return make_constant(FLOAT32, value.value)
        value.type = FLOAT32
    return value


def _with_narrow_forms(part: Any) -> Any:
    if type(part) is not tuple:
        return part
    if part[:1] == ("number",):
        return _NARROW_FORMS.get(part, part)
    return tuple(map(_with_narrow_forms, part))
