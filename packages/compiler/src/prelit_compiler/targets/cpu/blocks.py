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
    """Change a block's count, atomically while other threads may share it."""
    place = _references(b, block)

    def plainly() -> None:
        b.store(b.binary("add", b.load("i64", place), change), place)

    def atomically() -> None:
        b.emit("i64", f"atomicrmw add {place}, {change} monotonic")

    if context is None:
        return atomically()
    thread = b.load("i64", b.offset(context, heap.CONTEXT_THREAD * WORD))
    sharing = b.load("i64", b.offset(context, heap.CONTEXT_SHARING * WORD))
    b.choose(b.compare("eq", b.binary("or", thread, sharing), 0), plainly, atomically, likely=True)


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


def count_lasting(b: FunctionBuilder, context: Value) -> None:
    """A context ends. Add the blocks that it has made, less those it has freed, to the total."""
    change = b.load("i64", b.offset(context, heap.CONTEXT_BLOCKS * WORD))
    with b.when(b.compare("ne", change, 0), likely=False):
        table = b.module.external(heap.TABLE_SYMBOL)
        counter = b.load("ptr", b.offset(table, heap.TABLE_LEAKS * WORD))
        b.emit("i64", f"atomicrmw add {counter}, {change} monotonic")


def handle_destructor(module: Module, place_of_release: int) -> Value:
    """What Python calls when a handle has gone. The block may own others, so it makes a context."""
    if all(function.name != "release_handle" for function in module.functions):
        b = FunctionBuilder(module, "release_handle", "void", ["ptr"])
        context = b.variable(f"[{heap.CONTEXT_WORDS} x i64]")
        for field in range(heap.CONTEXT_WORDS):
            word = heap.KEEPS_GIL if field == heap.CONTEXT_SHARING else 0
            b.store(constant("i64", word), b.offset(context, field * WORD))
        block = b.call("ptr", "PyCapsule_GetPointer", b.parameters[0], constant("ptr", 0))
        table = module.external(heap.TABLE_SYMBOL)
        b.call("{i1}", b.load("ptr", b.offset(table, place_of_release * WORD)), context, block)
        count_lasting(b, context)
        b.terminate("ret void")
    return Value("ptr", "@release_handle")
