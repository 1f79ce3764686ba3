"""The arithmetic of atomics, for scalars and vectors alike.

The operand of a float update may be wider than its element. The element is then widened, and the
result rounded, as in `a[i] += v`.
"""

from __future__ import annotations

from prelit_compiler.ir.scalars import FLOAT32, FLOAT64, Scalar
from prelit_compiler.targets.arithmetic import convert, llvm_type, updated
from prelit_llvm.builder import FunctionBuilder, Value


def is_instruction(name: str, scalar: Scalar, operand: Value) -> bool:
    """Whether some machine has this update. The others are always loops that swap."""
    return name != "mul" and operand.type == llvm_type(scalar)


def after_update(
    b: FunctionBuilder, name: str, scalar: Scalar, old: Value, *operands: Value
) -> Value:
    if operands[0].type == old.type:
        return updated(b, name, scalar, old, *operands)
    wide = FLOAT32 if operands[0].type == "float" else FLOAT64
    return convert(
        b, updated(b, name, wide, convert(b, old, scalar, wide), *operands), wide, scalar
    )


def neutral_operand(name: str, scalar: Scalar) -> float:
    """The operand of a combined atomic that changes nothing."""
    return {"mul": 1, "and": -1}.get(name, -0.0 if scalar.kind == "f" else 0)
