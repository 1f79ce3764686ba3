"""Bound what a loop carries, if it only ever changes by steps of a known size."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.nodes import KernelIR, Operation, Value, incoming_values

Interval = tuple[int, int]

#: No work-item lives to do more than this: it would take a week at 10^10 operations a second.
MOST_WORK = 1 << 52


def union(intervals: Iterable[Interval]) -> Interval:
    lows, highs = zip(*intervals, strict=True)
    return min(lows), max(highs)


def bound_totals(
    kernel: KernelIR,
    totals: Iterable[Value],
    definitions: Mapping[Value, Operation],
    interval_of: Callable[[Value], Interval],
) -> dict[Value, Interval]:
    """Bound each total, were it never to wrap, by its first values and all that it can then add.

    Each is traced back through sums and merges. An outer loop's totals must come first, so that
    those of the loops inside it reuse its trace.
    """
    incoming = incoming_values(kernel.body)
    solved: dict[Value, tuple[Interval, Interval]] = {}
    for total in totals:
        starts, steps, seen, pending = [], [(0, 0)], {total}, list(incoming[total])
        while pending:
            value = pending.pop()
            if value in seen:
                continue
            seen.add(value)
            source = definitions.get(value)
            if value in solved:
                start, step = solved[value]
                starts.append(start)
                steps.append(step)
            elif value in incoming:
                pending += incoming[value]
            elif source is not None and source.opcode is op.SELECT:
                pending += source.operands[1:]
            elif source is not None and source.opcode in (op.ADD, op.SUBTRACT):
                carried, step = _split(source, interval_of)
                pending.append(carried)
                steps.append(step)
            else:
                starts.append(interval_of(value))
        solved[total] = union(starts), union(steps)
    return {
        total: (low + MOST_WORK * fall, high + MOST_WORK * rise)
        for total, ((low, high), (fall, rise)) in solved.items()
    }


def _split(
    operation: Operation, interval_of: Callable[[Value], Interval]
) -> tuple[Value, Interval]:
    """Take a sum for a step from one of its operands: the one that is less known."""
    left, right = operation.operands
    (left_low, left_high), (right_low, right_high) = interval_of(left), interval_of(right)
    if operation.opcode is op.SUBTRACT:
        return left, (-right_high, -right_low)
    if left_high - left_low >= right_high - right_low:
        return left, (right_low, right_high)
    return right, (left_low, left_high)
