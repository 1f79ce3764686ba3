"""Lower atomics, making those that a target lacks out of compare-and-swap."""

from __future__ import annotations

from collections.abc import Callable

from prelit_compiler.ir.scalars import PRIVATE, Scalar
from prelit_compiler.targets.arithmetic import llvm_type
from prelit_compiler.targets.atomics import after_update, is_instruction
from prelit_compiler.targets.gpu.common.emitter import Emitter, from_bits, to_bits
from prelit_llvm.builder import Value, constant

_NARROWEST = 32


def atomic(
    emitter: Emitter, name: str, scalar: Scalar, space: Scalar, address: Value, *values: Value
) -> Value:
    b, target, type_ = emitter.b, emitter.target, llvm_type(scalar)

    def update(old: Value) -> Value:
        return after_update(b, name, scalar, old, *values)

    if scalar.bits < _NARROWEST and space != PRIVATE:
        return _within_word(emitter, space, address, type_, update)
    pointer, integer = emitter.pointer(space, address), f"i{scalar.bits}"
    if space == PRIVATE:
        old = b.load(type_, pointer, 1)
        b.store(update(old), pointer, 1)
        return old
    if name == "cas":
        old = target.compare_and_swap(b, pointer, *(to_bits(b, x, integer) for x in values))
    elif is_instruction(name, scalar, values[0]) and (
        native := target.atomic(b, name, scalar, pointer, values[0])
    ):
        return native
    else:
        old = _swap_until_done(
            emitter, pointer, integer, lambda x: to_bits(b, update(from_bits(b, x, type_)), integer)
        )
    return from_bits(b, old, type_)


def _within_word(
    emitter: Emitter, space: Scalar, address: Value, type_: str, update: Callable[[Value], Value]
) -> Value:
    """Swap the 32 bits around a narrow element. Allocations are padded, so they all exist."""
    b = emitter.b
    shift = b.binary("shl", b.binary("and", b.cast("trunc", address, "i32"), 3), 3)

    def element(word: Value) -> Value:
        return b.cast("trunc", b.binary("lshr", word, shift), type_)

    def update_word(word: Value) -> Value:
        old = element(word)
        change = b.cast("zext", b.binary("xor", old, update(old)), "i32")
        return b.binary("xor", word, b.binary("shl", change, shift))

    pointer = emitter.pointer(space, b.binary("and", address, -4))
    return element(_swap_until_done(emitter, pointer, "i32", update_word))


def _swap_until_done(
    emitter: Emitter, pointer: Value, integer: str, update: Callable[[Value], Value]
) -> Value:
    b = emitter.b
    guess = b.variable(integer)
    b.store(constant(integer, 0), guess)  # the first swap serves as an atomic load
    with b.loop() as done:
        expected = b.load(integer, guess)
        found = emitter.target.compare_and_swap(b, pointer, expected, update(expected))
        b.store(found, guess)
        b.require(b.compare("ne", found, expected), done)
    return b.load(integer, guess)
