"""Infer loops. A body is inferred again until the types at its head have settled."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Any

from prelit_abi.describe import MAXIMUM_NESTING
from prelit_compiler import limits
from prelit_compiler.frontend import iteration
from prelit_compiler.frontend.conversions import meet, widen
from prelit_compiler.frontend.exits import block, branch, close
from prelit_compiler.frontend.frame import Exit, Frame, LoopExits
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import Mark
from prelit_compiler.ir.builder import integer
from prelit_compiler.ir.despecialised import NeedsConstant
from prelit_compiler.ir.nodes import Value, constant_of
from prelit_compiler.ir.scalars import INT64
from prelit_compiler.syntax.diagnostics import remark
from prelit_compiler.syntax.names import assigned_names, used_names
from prelit_compiler.types.base import Type
from prelit_compiler.types.compounds import Compound
from prelit_compiler.types.numbers import Number
from prelit_compiler.types.values import UNBOUND, Typed


class Loop:
    """`test` and `enter` take the iteration's number, from 0.

    `test` leaves by the exit that it is given if the loop is done, and `enter` runs the body.
    """

    def __init__(
        self,
        frame: Frame,
        node: ast.For | ast.While | ast.YieldFrom,
        test: Callable[[Value, Exit], object],
        enter: Callable[[Value], object],
        cursor: str | None = None,
    ) -> None:
        """`cursor` names a further variable that the loop carries."""
        self._frame = frame
        self._node = node
        self._test = test
        self._enter = enter
        self._own = frozenset([cursor] if cursor else [])
        self._live_at_head = frame.scope.live_at_head.get(node, frozenset()) | self._own
        self._live_when_done = frame.scope.live_when_done.get(node, frozenset())

    def infer(self, unrolled: int | None, otherwise: Callable[[], object]) -> None:
        """Build the loop, or at most `unrolled` copies of its body, and then its `else` part."""
        frame = self._frame
        if unrolled is not None and unrolled * frame.unrolled > limits.UNROLLED_ITERATIONS:
            raise frame.error(
                f"unrolling {unrolled * frame.unrolled:,} iterations is over the limit of "
                f"{limits.UNROLLED_ITERATIONS:,}",
                "use an ordinary loop",
            )

        def run(leave: Exit | None) -> None:
            if unrolled is None:
                self._repeat(leave)
            else:
                block(frame, lambda done: self._unroll(unrolled, done, leave), self._live_when_done)
            otherwise()

        if getattr(self._node, "orelse", None):
            block(frame, run, frame.scope.live_after[self._node])
        else:
            run(None)

    def _unroll(self, count: int, done: Exit, leave: Exit | None) -> None:
        outer = self._frame.unrolled
        self._frame.unrolled *= count
        try:
            for number in range(count):
                self._iterate(integer(number), done, leave)
        finally:
            self._frame.unrolled = outer

    def _iterate(self, counter: Value, done: Exit, leave: Exit | None) -> None:
        frame = self._frame
        self._test(counter, done)

        def body(repeat: Exit) -> None:
            frame.loops.append(LoopExits(leave or done, repeat))
            try:
                self._enter(counter)
            finally:
                frame.loops.pop()

        block(frame, body, self._live_at_head)

    def _repeat(self, leave: Exit | None) -> None:
        frame = self._frame
        assigned = assigned_names([self._node]) | self._own
        carried = sorted(assigned & self._live_at_head)
        initial = {name: frame.variables.get(name, UNBOUND) for name in carried}
        # Without this memory, each level of nesting would double the number of attempts.
        involved = sorted(used_names([self._node]).union(carried))
        key = self._node, *(_shape(frame.variables.get(name, UNBOUND)) for name in involved)
        types: dict[str, Typed] = frame.head_types.get(key, initial)
        undone: list[list[Any]] = [
            frame.ir.region,
            frame.pending_errors,
            frame.remarks,
            frame.returns.arrivals,
        ]
        undone += [leave.arrivals] if leave else []
        undone += [each.arrivals for each in frame.open_exits]
        marks, counts = list(map(len, undone)), (frame.ir.count, frame.callee_operations)
        despecialised_exits = frame.despecialised_exits
        while True:
            done, wider = self._attempt(initial, types, assigned, leave)
            if all(wider[name].type == types[name].type for name in carried):
                break
            if (
                frame.despecialised_exits > despecialised_exits
            ):  # the path that widens a type might be dead
                raise NeedsConstant
            types = wider
            for entries, mark in zip(undone, marks, strict=True):
                del entries[mark:]
            frame.ir.count, frame.callee_operations = counts
        frame.head_types[key] = types
        for name in carried:
            self._remark_if_narrow(name, initial[name].type, types[name].type)
        close(done, self._live_when_done)

    def _attempt(
        self,
        initial: dict[str, Typed],
        types: dict[str, Typed],
        assigned: frozenset[str],
        leave: Exit | None,
    ) -> tuple[Exit, dict[str, Typed]]:
        """Build the loop with `types` at its head, and return the types that it needs there."""
        frame, ir = self._frame, self._frame.ir
        counter = Value(INT64)
        operation = ir.construct(op.LOOP, [integer(0), *self._leaves(initial, types)])
        operation.attribute = Mark.COUNTED
        operation.head.parameters.append(counter)
        done = Exit(frame, operation.end)
        wider = dict(types)

        def body() -> None:
            for name in assigned:
                frame.variables.pop(name, None)
            for name, model in types.items():
                leaves = [Value(scalar) for scalar in model.type.scalars]
                operation.head.parameters.extend(leaves)
                frame.variables[name] = Typed(model.type, leaves, model.origin)
            self._iterate(counter, done, leave)
            for name, model in types.items():
                last = frame.variables.get(name, UNBOUND)
                wider[name] = meet(frame, [model, last], _subject(name))
                if getattr(wider[name].type, "depth", 0) > MAXIMUM_NESTING:
                    raise frame.error(f"the type of `{name}` grows with every iteration")
            if all(wider[name].type == model.type for name, model in types.items()):
                following = ir.binary(op.ADD, counter, 1)
                ir.jump(operation.head, [following, *self._leaves(frame.variables, types)])

        frame.fill(operation.regions[0], body)
        return done, wider

    def _leaves(self, variables: dict[str, Typed], types: dict[str, Typed]) -> list[Value]:
        return [
            leaf
            for name, model in types.items()
            for leaf in widen(self._frame, variables.get(name, UNBOUND), model.type).leaves
        ]

    def _remark_if_narrow(self, name: str, first: Type, settled: Type) -> None:
        frame = self._frame
        if frame.built_in or not (isinstance(first, Number) and isinstance(settled, Number)):
            return
        if first.weak and not settled.weak and settled.kind != "b" and settled.scalar.bits < 64:
            subject = _subject(name)
            text = f"narrow accumulator: {subject} starts as a Python {first} and becomes {settled}"
            frame.remarks.append(remark(frame.ir.site, text))


def iterate(
    frame: Frame,
    node: ast.For | ast.YieldFrom,
    iterable: Typed,
    body: Callable[[Typed], object],
    otherwise: Callable[[], object] = lambda: None,
) -> None:
    """Run `body` on each element of an iterable."""
    with frame.at(node.iter if isinstance(node, ast.For) else node):
        iterable = iteration.prepare(frame, iterable)
        if is_counted := iteration.is_counted(frame, iterable):
            length = iteration.length(frame, iterable)
            unrolled = iteration.unrolled_length(frame, iterable)
    if not is_counted:
        return _iterate_by_cursor(frame, node, iterable, body, otherwise)

    def test(counter: Value, done: Exit) -> None:
        branch(frame, frame.ir.binary(op.LESS, counter, length), lambda: None, done.arrive)

    loop = Loop(
        frame, node, test, lambda counter: body(iteration.element(frame, iterable, counter))
    )
    loop.infer(unrolled, otherwise)


def _iterate_by_cursor(
    frame: Frame,
    node: ast.For | ast.YieldFrom,
    iterable: Typed,
    body: Callable[[Typed], object],
    otherwise: Callable[[], object],
) -> None:
    cursor, items = f"<cursor {len(frame.loops)}>", []
    frame.variables[cursor] = iteration.start(frame, iterable)

    def test(_: Value, done: Exit) -> None:
        item, following = iteration.step(frame, iterable, frame.variables[cursor], done.arrive)
        frame.variables[cursor] = following
        items.append(item)

    Loop(frame, node, test, lambda _: body(items.pop()), cursor).infer(None, otherwise)
    frame.variables.pop(cursor, None)


def _shape(value: Typed) -> object:
    """All about a variable that can steer inference."""
    if isinstance(value.type, Compound):
        return value.type, *map(_shape, value.members)
    return value.type, *(constant_of(leaf) for leaf in value.leaves)


def _subject(name: str) -> str:
    """What a message calls a variable. That of `sum` or `math.prod` has a name of ours."""
    return f"`{name}`" if name.isidentifier() else "the total"
