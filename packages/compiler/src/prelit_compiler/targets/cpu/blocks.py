"""Lower the counting of references; see `prelit_abi.heap`. An owner is a block only if positive."""

from __future__ import annotations

from collections.abc import Callable

from prelit_abi import WORD, heap
from prelit_llvm.builder import FunctionBuilder, Module, Value, constant


def _is_block(b: FunctionBuilder, owner: Value) -> Value:
    return b.compare("sgt", owner, 0)


def _references(b: FunctionBuilder, block: Value) -> Value:
    return b.offset(block, heap.BLOCK_REFERENCES * WORD)


def count(b: FunctionBuilder, context: Value | None, block: Value, change: Value) -> None:
    """Change a block's count, atomically while the turns of a parallel loop may share it."""
    place = _references(b, block)

    def plainly() -> None:
        b.store(b.binary("add", b.load("i64", place), change), place)

    def atomically() -> None:
        b.emit("i64", f"atomicrmw add {place}, {change} monotonic")

    if context is None:
        return atomically()
    thread = b.load("i64", b.offset(context, heap.CONTEXT_THREAD * WORD))
    b.choose(b.compare("eq", thread, 0), plainly, atomically, likely=True)


def retain(b: FunctionBuilder, context: Value, owner: Value) -> None:
    with b.when(_is_block(b, owner)):
        count(b, context, owner, constant("i64", 1))


def release(
    b: FunctionBuilder, context: Value | None, owner: Value, release_last: Callable[[Value], object]
) -> None:
    """The code around a parallel loop holds all that turns share, so they never free that."""
    with b.when(_is_block(b, owner)):

        def share() -> None:
            count(b, context, owner, constant("i64", -1))

        def destroy() -> None:
            release_last(owner)

        is_shared = b.compare("ne", b.load("i64", _references(b, owner)), 1)
        b.choose(is_shared, share, destroy, likely=None)


def capsule_destructor(module: Module) -> Value:
    """What Python calls when the last NumPy array on a block has gone. It has no context."""
    if all(function.name != "release_capsule" for function in module.functions):
        b = FunctionBuilder(module, "release_capsule", "void", ["ptr"])
        block = b.call("ptr", "PyCapsule_GetPointer", b.parameters[0], constant("ptr", 0))
        release(b, None, block, lambda last: b.call("void", "PyMem_RawFree", last))
        b.terminate("ret void")
    return Value("ptr", "@release_capsule")
