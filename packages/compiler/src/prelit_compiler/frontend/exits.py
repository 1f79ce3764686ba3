"""Where paths meet: merge the variables that arrive at an exit, and give its label parameters."""

from __future__ import annotations

from collections.abc import Callable, Container

from prelit_compiler.frontend.conversions import meet, widen
from prelit_compiler.frontend.frame import RESULT, Exit, Frame
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.despecialised import Despecialised, NeedsConstant, bits_of, merged
from prelit_compiler.ir.nodes import Constant, Value, identity_of
from prelit_compiler.types.numbers import INT, UNSIGNED_INT
from prelit_compiler.types.values import UNBOUND, Typed


def close(exit_: Exit, live: Container[str] | None = None) -> None:
    """Go on after the label with the merged variables; without `live`, with all of them."""
    frame = exit_.frame
    if not exit_.arrivals:
        frame.end_region()
    exit_.is_despecialised |= frame.despecialised_exits > exit_.despecialised_exits
    before = exit_.before.items()
    changed = {name for each in exit_.arrivals for name, _ in each.variables.items() ^ before}
    frame.variables = dict(exit_.before)
    for name in sorted(changed):
        frame.variables.pop(name, None)
        if live is None or name in live:
            frame.variables[name] = _merge(exit_, name)
    for arrival in exit_.arrivals:
        with frame.ir.inside(arrival.region):
            frame.ir.jump(exit_.label, arrival.operands)


def _merge(exit_: Exit, name: str) -> Typed:
    frame = exit_.frame
    values = [arrival.variables.get(name, UNBOUND) for arrival in exit_.arrivals]
    if exit_.is_despecialised and not _merge_without_loss(values):
        raise NeedsConstant
    model = exit_.model if name == RESULT else None
    common = meet(
        frame,
        [model, *values] if model else values,
        exit_.subject if name == RESULT else f"`{name}`",
    )
    if common.type is UNSIGNED_INT and any(x.leaf in frame.negative_ints for x in values):
        common = Typed(INT, (), common.origin)  # as in `h - 2**64 if h >= 2**63 else h`
    if model or any(value.type != common.type for value in values) or _differ(values):
        site = frame.ir.site
        for position, arrival in enumerate(exit_.arrivals):
            frame.ir.site = values[position].origin or arrival.site
            with frame.ir.inside(arrival.region):
                values[position] = widen(frame, values[position], common.type)
        frame.ir.site = site
    outside = exit_.before.get(name, UNBOUND).leaves
    leaves = []
    for column in zip(*(value.leaves for value in values), strict=True):
        leaf = column[0]
        agreed = len(set(map(identity_of, column))) == 1
        if model or not (agreed and (isinstance(leaf, Constant) or leaf in outside)):
            leaf = Value(leaf.type) if model else merged(column, exit_.is_despecialised)
            exit_.label.parameters.append(leaf)
            for arrival, operand in zip(exit_.arrivals, column, strict=True):
                arrival.operands.append(operand)
        leaves.append(leaf)
    return Typed(common.type, leaves, common.origin)


def _merge_without_loss(values: list[Typed]) -> bool:
    """Whether each value keeps its type, and fits it if it is a constant."""
    constants = [leaf for value in values for leaf in value.leaves if isinstance(leaf, Constant)]
    return len({value.type for value in values}) == 1 and all(bits_of(x) < 64 for x in constants)


def _differ(values: list[Typed]) -> bool:
    """Constants that agree stay exact; any others must be made to fit their type."""
    return len({tuple(map(identity_of, value.leaves)) for value in values}) > 1


def branch(
    frame: Frame,
    condition: Value,
    then: Callable[[], Typed | None],
    otherwise: Callable[[], Typed | None],
    live: Container[str] | None = None,
) -> Typed:
    """Run one of two arms, and merge their variables and results."""
    if isinstance(condition, Constant):
        return (then if condition.value else otherwise)() or UNBOUND
    operation = frame.ir.construct(op.IF, [condition])
    end = Exit(frame, operation.end)
    is_despecialised = isinstance(condition, Despecialised)
    frame.despecialised_depth += is_despecialised
    frame.fill(operation.regions[0], lambda: end.arrive(then()))
    frame.fill(operation.regions[1], lambda: end.arrive(otherwise()))
    frame.despecialised_depth -= is_despecialised
    frame.despecialised_exits += is_despecialised and len(end.arrivals) < 2
    close(end, live)
    return frame.variables.pop(RESULT, UNBOUND)


def block(
    frame: Frame,
    build: Callable[[Exit], object],
    live: Container[str] | None,
    subject: str = "this value",
) -> None:
    """Run `build` in a block that it may leave early through the exit that it is given."""
    operation = frame.ir.construct(op.BLOCK)
    end = Exit(frame, operation.end, subject)

    def body() -> None:
        build(end)
        end.arrive()

    frame.fill(operation.regions[0], body)
    close(end, live)
