"""What stand-ins for intrinsics are made of. Each emits a call through an `Editor`."""

from prelit_llvm.ir.editing import NOTHING
from prelit_llvm.ir.nodes import Operand
from prelit_llvm.ir.types import layout_of

ALL_LANES = Operand("i32", "-1")
_POSITIONS = ("thread", "group", "group_size", "group_count", "warp")


def position(editor, name, axis):
    """An i32. The axes of "warp" are the lane, the warp's number in its group, and its width."""
    which = Operand("i32", str(_POSITIONS.index(name)))
    return editor.call("i32", "@executor_position", which, Operand("i32", str(axis)))


def local_memory(editor, pointer_type):
    return editor.cast("addrspacecast", editor.call("ptr", "@executor_local_memory"), pointer_type)


def barrier(editor):
    editor.call("void", "@executor_barrier")
    return NOTHING


def shuffle(editor, value, lane, mask=ALL_LANES):
    """The scalar `value` of the i32 `lane`, modulo 32. Lanes outside `mask` give junk."""
    bits = f"i{8 * layout_of(value.type, {}).size}"
    word = editor.cast("zext", editor.cast("bitcast", value, bits), "i64")
    word = editor.call("i64", "@executor_shuffle", mask, word, lane)
    return editor.cast("bitcast", editor.cast("trunc", word, bits), value.type)


def ballot(editor, vote, mask=ALL_LANES):
    """An i32 with the i1 `vote` of each lane."""
    return editor.call("i32", "@executor_ballot", mask, editor.cast("zext", vote, "i32"))
