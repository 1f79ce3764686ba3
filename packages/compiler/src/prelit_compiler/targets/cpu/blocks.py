"""Lower the counting of references; see `prelit_abi.heap`. An owner is a block only if positive."""

from __future__ import annotations

from collections.abc import Callable

from prelit_abi import WORD, heap
from prelit_llvm.builder import FunctionBuilder, Module, Value, constant


def _is_block(b: FunctionBuilder, owner: Value) -> Value:
    return b.compare("sgt", owner, 0)


def _references(b: FunctionBuilder, block: Value) -> Value:
    return b.offset(block, heap.BLOCK_REFERENCES * WORD)


def retain(b: FunctionBuilder, owner: Value) -> None:
    with b.when(_is_block(b, owner)):
        place = _references(b, owner)
        b.store(b.binary("add", b.load("i64", place), 1), place)


def release(b: FunctionBuilder, owner: Value, release_last: Callable[[Value], object]) -> None:
    with b.when(_is_block(b, owner)):
        place = _references(b, owner)
        count = b.load("i64", place)

        def share() -> None:
            b.store(b.binary("sub", count, 1), place)

        def destroy() -> None:
            release_last(owner)

        b.choose(b.compare("ne", count, 1), share, destroy, likely=None)


def capsule_destructor(module: Module) -> Value:
    """What Python calls when the last NumPy array on a block has gone. It has no context."""
    if all(function.name != "release_capsule" for function in module.functions):
        b = FunctionBuilder(module, "release_capsule", "void", ["ptr"])
        block = b.call("ptr", "PyCapsule_GetPointer", b.parameters[0], constant("ptr", 0))
        release(b, block, lambda last: b.call("void", "PyMem_RawFree", last))
        b.terminate("ret void")
    return Value("ptr", "@release_capsule")
