"""Infer `yield`.

A generator function's instance has the result `(True, item)` at each `yield`, and `(False, zeros)`
at its end. The item's type is what all the yields join to, which may take several attempts.
"""

from __future__ import annotations

from prelit_compiler.frontend import services
from prelit_compiler.frontend.closures import require_fixed
from prelit_compiler.frontend.conversions import meet, widen, zeros_of
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.messages import require_within_limits
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.nodes import TRUE, Value
from prelit_compiler.ir.scalars import BOOL
from prelit_compiler.types.values import UNBOUND, Typed, compound, weak_bool, weak_int

#: The result of a generator that has not been seen to yield.
NOTHING = compound("tuple", [weak_bool(Value(BOOL)), UNBOUND])


def emit_yield(frame: Frame, value: Typed) -> None:
    instance = frame.instance
    assert instance.result is not None
    require_fixed(frame, value)
    _, known = instance.result.members
    subject = f"what {frame.scope.name}() yields"
    item = value.type if known.type == UNBOUND.type else meet(frame, [known, value], subject).type
    if item != known.type:
        instance.must_settle |= known.type != UNBOUND.type
        instance.result = compound(
            "tuple", [weak_bool(Value(BOOL)), Typed(item, map(Value, item.scalars))]
        )
    leaves = widen(frame, value, item).leaves
    if frame.cleanup_depth:
        frame.ir.effects |= op.WAITS_IN_TRY
        frame.apply(services.count_waiting, weak_int(1))
    frame.ir.perform(op.YIELD, [TRUE, *leaves])
    if frame.cleanup_depth:
        frame.apply(services.count_waiting, weak_int(-1))


def require_none_waiting(frame: Frame) -> None:
    """End a launch. Python runs a `finally` when it drops a generator, and freeing one cannot."""
    if frame.ir.effects & op.WAITS_IN_TRY:
        count = frame.apply(services.count_waiting, weak_int(0))
        problem = (
            "a generator was left unfinished inside a `try`, whose `finally` or bare `except` "
            "compiled code cannot run then; move the `try` to the code that uses the generator"
        )
        require_within_limits(
            frame, frame.ir.binary(op.EQUAL, count.leaf, 0), RuntimeError, problem
        )


def finish(frame: Frame) -> None:
    """Let each `return` say that there are no more items."""
    assert frame.instance.result is not None
    ended = zeros_of(frame.instance.result.type)
    frame.function.end.parameters = [Value(each.type) for each in ended.leaves]
    frame.instance.result = Typed(ended.type, frame.function.end.parameters)
    for arrival in frame.returns.arrivals:
        with frame.ir.inside(arrival.region):
            frame.ir.jump(frame.function.end, ended.leaves)
