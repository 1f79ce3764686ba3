"""`prange`: a loop whose turns run on the pool's threads.

The body becomes a function of the turn's number and of the reductions' values. The turns are cut
into *chunks*, whose number depends on the loop alone. Each chunk is an ordinary loop with partial
results of its own, and these are combined in order. So no result depends on the number of threads.
"""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from prelit_abi import language
from prelit_abi.errors import CompileError
from prelit_compiler.frontend import iteration
from prelit_compiler.frontend.calls import operate, operate_in_place
from prelit_compiler.frontend.conversions import for_update, meet, widen
from prelit_compiler.frontend.exits import block, branch
from prelit_compiler.frontend.expressions import bind, evaluate
from prelit_compiler.frontend.frame import Exit, Frame, LoopExits
from prelit_compiler.frontend.fusion import force
from prelit_compiler.frontend.instances import IS_HOST_CODE
from prelit_compiler.frontend.loops import iterate
from prelit_compiler.frontend.tables import method
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import INSTRUCTIONS, Mark
from prelit_compiler.ir.builder import integer
from prelit_compiler.ir.counting import count_up
from prelit_compiler.ir.despecialised import NeedsConstant
from prelit_compiler.ir.folding import make_constant
from prelit_compiler.ir.nodes import NO_OWNER, FunctionIR, Label, Value, walk, with_callees
from prelit_compiler.ir.scalars import INT64
from prelit_compiler.library.memory.primitives import new_buffer
from prelit_compiler.library.parallel.outlining import emit_call, outline, run_in_parallel
from prelit_compiler.library.parallel.surroundings import SharedValues
from prelit_compiler.library.parallel.variables import (
    IDENTITIES,
    Reduction,
    find_reductions,
    refuse_exits,
)
from prelit_compiler.syntax.diagnostics import remark
from prelit_compiler.syntax.names import assigned_names
from prelit_compiler.syntax.scopes import TEMPLATE
from prelit_compiler.transforms.races.turns import NeedsOneThread, SafeTurn, make_safe
from prelit_compiler.types.arrays import Array
from prelit_compiler.types.heap import Buffer
from prelit_compiler.types.numbers import Number
from prelit_compiler.types.values import Typed, compound, weak_int

_MOST_CHUNKS = 1024
#: The fewest turns in a chunk, if the body has no loop or call: without and with a function such
#: as `sin`. Either takes a few microseconds.
_LIGHT_TURNS, _TURNS_WITH_FUNCTIONS = 4096, 256
#: Partial arrays are made and combined, which costs as much as a few turns. Their number is limited
#: by that and by memory, but not to fewer than the last of these.
_TURNS_PER_ARRAY, _MOST_ARRAYS, _BYTES_OF_ARRAYS, _FEWEST_ARRAYS = 16, 64, 1 << 26, 4


class _TurnExits(LoopExits):
    """Those of a parallel loop. Any other within it is an ordinary one."""


@method(language.prange)
def _prange(frame: Frame, /, *bounds: Typed) -> Typed:
    if not 1 <= len(bounds) <= 3:
        raise frame.error(f"prange() takes 1 to 3 arguments, not {len(bounds)}")
    is_nested = any(isinstance(each, _TurnExits) for each in frame.loops)
    is_parallel = frame.setting(IS_HOST_CODE) and not is_nested and frame.scope.name != TEMPLATE
    frame.parallel_range = (frame.node, _infer) if is_parallel else None
    return frame.apply(range, *bounds)


def _infer(
    frame: Frame,
    node: ast.For,
    turns: Typed,
    body: Callable[[Typed], object],
    otherwise: Callable[[], object],
) -> None:
    try:
        _plan(frame, node, turns, body).infer()
    except NeedsOneThread as obstacle:
        site, reason = obstacle.args
        frame.remarks.append(remark(site or frame.ir.site, f"one thread: {reason}"))
    else:
        otherwise()
        return
    iterate(frame, node, turns, body, otherwise)


def _plan(
    frame: Frame, node: ast.For, turns: Typed, body: Callable[[Typed], object]
) -> _ParallelLoop:
    """Numba takes loops whose turns depend on each other. They get the serial result here."""
    try:
        refuse_exits(frame, node)
        return _ParallelLoop(frame, node, turns, body)
    except CompileError:
        if not frame.dialect.is_numba:
            raise
        raise NeedsOneThread(None, "one turn depends on another") from None


class _ParallelLoop:
    """The values of all its reductions go together, as a tuple of *totals*."""

    def __init__(
        self, frame: Frame, node: ast.For, turns: Typed, body: Callable[[Typed], object]
    ) -> None:
        self._frame, self._node, self._turns, self._body = frame, node, turns, body
        self._assigned = assigned_names([node.target, *node.body])
        self._reductions = find_reductions(frame, node)

    def infer(self) -> None:
        frame = self._frame
        first = compound("tuple", list(map(self._first_value, self._reductions)))
        shared = SharedValues(frame)
        turn, model = self._infer_until_settled(shared, first)
        count = iteration.length(frame, self._turns)
        safe = make_safe(turn, shared.around(turn, len(model.leaves)), frame.ir, count)
        frame.remarks += safe.remarks
        for name in self._assigned:
            frame.variables.pop(name, None)
        totals = self._run(safe, count, widen(frame, first, model.type))
        for reduction, total in zip(self._reductions, totals.members, strict=True):
            bind(frame, reduction.name, total)

    def _first_value(self, reduction: Reduction) -> Typed:
        frame, name = self._frame, reduction.name
        read = ast.copy_location(ast.Name(name, ast.Load()), self._node.target)
        frame.scope.source.places[read] = frame.scope.source.places.get(self._node.target, 0)
        value = evaluate(frame, read)
        if not isinstance(value.type, Number | Array):
            problem = f"prange() can combine numbers and arrays, but `{name}` is {value.type}"
            raise frame.error(problem, "store each turn's value in an array, or use range()")
        return value

    # The body

    def _infer_until_settled(self, shared: SharedValues, first: Typed) -> tuple[FunctionIR, Typed]:
        frame, model = self._frame, first
        remarks, errors = len(frame.remarks), len(frame.pending_errors)
        despecialised_exits = frame.despecialised_exits
        while True:
            totals = Typed(model.type, map(Value, model.type.scalars))
            turn, model = self._infer_turn(shared, totals)
            if model.type == totals.type or len(frame.pending_errors) > errors:
                break
            if frame.despecialised_exits > despecialised_exits:
                raise NeedsConstant  # the path that widens a type might be dead
            del frame.remarks[remarks:]
        unfinished = {instance.function for instance in frame.instance.waits_on}
        if len(frame.pending_errors) > errors or not unfinished.isdisjoint(with_callees(turn)):
            del frame.pending_errors[errors:]
            raise NeedsOneThread(None, "the turns call the function that has the loop")
        if frame.ir.effects & op.WAITS_IN_TRY:  # the count of those is the calling thread's
            raise NeedsOneThread(None, "a generator may wait inside a `try`")
        return turn, totals

    def _infer_turn(self, shared: SharedValues, totals: Typed) -> tuple[FunctionIR, Typed]:
        """Also return a model of the types that the totals need. If those differ, it is void."""
        frame, number, wider = self._frame, Value(INT64), [totals]
        names = [reduction.name for reduction in self._reductions]

        def run_body(repeat: Exit) -> None:
            frame.loops.append(_TurnExits(repeat, repeat))
            try:
                self._body(iteration.element(frame, self._turns, number))
            finally:
                frame.loops.pop()

        def build(end: Label) -> None:
            end.parameters = list(map(Value, totals.type.scalars))
            frame.variables = {k: x for k, x in shared.variables.items() if k not in self._assigned}
            for name, total in zip(names, totals.members, strict=True):
                bind(frame, name, total)
            block(frame, run_body, names)
            pairs = zip(names, totals.members, strict=True)
            met = [meet(frame, [old, frame.variables[name]], f"`{name}`") for name, old in pairs]
            wider.append(compound("tuple", met))
            if wider[-1].type == totals.type:
                last = compound("tuple", [frame.variables[name] for name in names])
                frame.ir.jump(end, widen(frame, last, totals.type).leaves)

        captured, frame.captured = frame.captured, shared.captured
        try:
            turn = outline(frame, "turn", [number, *totals.leaves], build)
        finally:
            frame.captured = captured
        turn.is_loop_body = True
        return turn, wider[-1]

    # Chunks

    def _run(self, turn: SafeTurn, count: Value, first: Typed) -> Typed:
        frame, ir = self._frame, self._frame.ir
        chunks = ir.select(turn.may_share, self._count_chunks(turn.function, count, first), 1)
        size, longer = (ir.binary(x, count, chunks) for x in (op.FLOOR_DIVIDE, op.MODULO))
        partials = Typed(Buffer(first.type), [NO_OWNER])
        if self._reductions:
            partials = frame.apply(new_buffer, partials, weak_int(chunks))

        def run_chunk(chunk: Value) -> None:
            start = ir.binary(op.MULTIPLY, chunk, size)
            start = ir.binary(op.ADD, start, ir.binary(op.MINIMUM, chunk, longer))
            length = ir.select(ir.binary(op.LESS, chunk, longer), ir.binary(op.ADD, size, 1), size)

            def run_turn(step: Value, *totals: Value) -> Sequence[Value]:
                operands = [ir.binary(op.ADD, start, step), *totals, *turn.operands]
                site, ir.site = ir.site, None  # a traceback shows the loop's line only once
                results = emit_call(frame, turn.function, operands)
                ir.site = site
                return results

            is_first = ir.binary(op.EQUAL, chunk, 0)
            totals = branch(frame, is_first, lambda: first, partial(self._identities, first))
            leaves = count_up(ir, length, run_turn, *totals.leaves)
            if self._reductions:
                frame.apply(operator.setitem, partials, weak_int(chunk), Typed(first.type, leaves))

        def partial_result(chunk: Value) -> Typed:
            return frame.apply(operator.getitem, partials, weak_int(chunk))

        def combine(step: Value, *totals: Value) -> Sequence[Value]:
            following = partial_result(ir.binary(op.ADD, step, 1))
            return self._combine(Typed(first.type, totals), following).leaves

        run_in_parallel(frame, chunks, run_chunk, _when_to_share(turn.function))
        if not self._reductions:
            return first
        steps = ir.binary(op.SUBTRACT, chunks, 1)
        return Typed(first.type, count_up(ir, steps, combine, *partial_result(integer(0)).leaves))

    def _count_chunks(self, turn: FunctionIR, count: Value, first: Typed) -> Value:
        ir, fewest_turns = self._frame.ir, 1
        if _is_straight(turn):
            functions = {each.attribute for each in walk(turn.body) if each.opcode is op.MATH}
            fewest_turns = _TURNS_WITH_FUNCTIONS if functions - {*INSTRUCTIONS} else _LIGHT_TURNS
        chunks = ir.binary(op.FLOOR_DIVIDE, count, fewest_turns)
        for total in first.members:
            if isinstance(total.type, Array):
                fitting: Value = integer(_BYTES_OF_ARRAYS // total.type.element.size)
                for size in total.leaves[1 : 1 + total.type.rank]:
                    fitting = ir.binary(op.FLOOR_DIVIDE, fitting, size)
                useful = ir.binary(op.FLOOR_DIVIDE, count, _TURNS_PER_ARRAY)
                most = ir.binary(op.MINIMUM, ir.binary(op.MINIMUM, fitting, useful), _MOST_ARRAYS)
                chunks = ir.binary(op.MINIMUM, chunks, ir.binary(op.MAXIMUM, most, _FEWEST_ARRAYS))
        return ir.binary(op.MAXIMUM, ir.binary(op.MINIMUM, chunks, _MOST_CHUNKS), 1)

    def _identities(self, first: Typed) -> Typed:
        """What every chunk but the first starts from."""
        frame, values = self._frame, []
        for reduction, total in zip(self._reductions, first.members, strict=True):
            identity = IDENTITIES.get(reduction.combine)
            if isinstance(total.type, Array) and identity is None:
                total = frame.apply(np.copy, total)
            elif isinstance(total.type, Array):
                total = frame.apply(np.full_like, total, weak_int(identity or 0))
            elif identity is not None:
                # Adding 0.0 would turn -0.0 into 0.0.
                parts = (identity, 0) if identity or total.kind not in "fc" else (-0.0, -0.0)
                total = Typed(total.type, map(make_constant, total.type.scalars, parts))
            values.append(total)
        return widen(frame, compound("tuple", values), first.type)

    def _combine(self, totals: Typed, following: Typed) -> Typed:
        frame, values = self._frame, []
        for each in zip(self._reductions, totals.members, following.members, strict=True):
            reduction, total, part = each
            apply = operate_in_place if reduction.is_in_place else operate
            combined = apply(frame, reduction.combine, total, for_update(total, part))
            values.append(force(frame, combined))
        return widen(frame, compound("tuple", values), totals.type)


def _is_straight(turn: FunctionIR) -> bool:
    return not any(operation.opcode in (op.LOOP, op.CALL) for operation in walk(turn.body))


def _when_to_share(turn: FunctionIR) -> Mark:
    """Straight turns come in chunks that are long enough, and no poll counts the time in C."""
    calls_c = any(
        operation.opcode is op.FOREIGN and not str(operation.attribute).startswith("PyMem_")
        for function in with_callees(turn)
        for operation in walk(function.body)
    )
    return Mark.PARALLEL if calls_c or _is_straight(turn) else Mark.PARALLEL_IF_LONG
