"""`print`. The kernel sends the values, and the host formats them."""

from __future__ import annotations

from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.messages import Piece, compose
from prelit_compiler.frontend.tables import method
from prelit_compiler.ir import opcodes as op
from prelit_compiler.types.values import NONE, Typed


@method(print)
def _print(
    frame: Frame, *values: Typed, sep: Typed = NONE, end: Typed = NONE, flush: Typed = NONE
) -> Typed:
    pieces: list[Piece] = []
    for value in values:
        pieces += [" " if sep.object is None else sep, value]
    message, leaves = compose(
        frame, "print", None, [*pieces[1:], "\n" if end.object is None else end]
    )
    frame.ir.perform(op.REPORT, leaves, message)
    return NONE
