"""The atomics that are instructions in PTX."""

from __future__ import annotations

from prelit_compiler.ir.scalars import Scalar
from prelit_compiler.targets.gpu.common.emitter import from_bits, to_bits
from prelit_compiler.targets.gpu.common.primitives import LOCAL_POINTER
from prelit_llvm.builder import FunctionBuilder, Value, bits_of, constant

#: A subnormal float32 is lost in rounding beside a number this large, and no sum with it is one.
_ABOVE_SUBNORMALS = 2.0**-101


def compare_and_swap(b: FunctionBuilder, pointer: Value, expected: Value, new: Value) -> Value:
    text = f"cmpxchg {pointer}, {expected}, {new} {_relaxed(pointer)} monotonic"
    return b.emit(new.type, f"extractvalue {b.emit(f'{{ {new.type}, i1 }}', text)}, 0")


def update(
    b: FunctionBuilder, name: str, scalar: Scalar, pointer: Value, value: Value
) -> Value | None:
    if name == "exchange":
        bits = to_bits(b, value, f"i{bits_of(value.type)}")
        return from_bits(b, _instruction(b, "xchg", pointer, bits), value.type)
    if scalar.kind != "f":
        is_unsigned = scalar.kind == "u" and name in ("min", "max")
        return _instruction(b, f"u{name}" if is_unsigned else name, pointer, value)
    if name not in ("add", "sub"):
        return None
    term = value if name == "add" else b.emit(value.type, f"fneg {value}")
    if scalar.bits == 64 or pointer.type == LOCAL_POINTER:
        return _instruction(b, "fadd", pointer, term)
    # In global memory, atom.add.f32 flushes subnormal operands and sums to zero.
    return b.choose(
        b.compare("uge", b.intrinsic("fabs", term), _ABOVE_SUBNORMALS),
        lambda: _instruction(b, "fadd", pointer, term),
        lambda: _add_tiny(b, pointer, term),
    )


def _add_tiny(b: FunctionBuilder, pointer: Value, term: Value) -> Value:
    """Such a term, most often zero, seldom changes the element. Then one look is enough."""
    guess = b.variable("i32")
    b.store(constant("i32", 0), guess)

    def plus_term(bits: Value) -> Value:
        return to_bits(b, b.binary("fadd", from_bits(b, bits, "float"), term), "i32")

    with b.loop() as done:
        expected = b.load("i32", guess)
        found = compare_and_swap(b, pointer, expected, plus_term(expected))
        b.store(found, guess)
        b.require(b.compare("ne", found, expected), done)
        b.require(b.compare("ne", found, plus_term(found)), done)
    return from_bits(b, b.load("i32", guess), "float")


def _instruction(b: FunctionBuilder, operation: str, pointer: Value, value: Value) -> Value:
    return b.emit(value.type, f"atomicrmw {operation} {pointer}, {value} {_relaxed(pointer)}")


def _relaxed(pointer: Value) -> str:
    return f'syncscope("{"block" if pointer.type == LOCAL_POINTER else "device"}") monotonic'
