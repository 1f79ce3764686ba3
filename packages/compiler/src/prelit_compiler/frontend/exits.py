"""Where paths meet: collect the paths that reach a label, then give it its parameters."""

from __future__ import annotations

from collections.abc import Callable, Container
from typing import NamedTuple, NoReturn

from prelit_compiler.frontend.conversions import meet, widen
from prelit_compiler.frontend.frame import Frame, RegionEnded
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.despecialised import NeedsConstant, Varying, bits_of, merged
from prelit_compiler.ir.nodes import Constant, Label, Region, Value, identity_of
from prelit_compiler.syntax.sites import Site
from prelit_compiler.types.values import INT, UNBOUND, UNSIGNED_INT, Typed

#: The variable that carries the value of an expression or a function to a label.
RESULT = "<result>"


class _Arrival(NamedTuple):
    region: Region
    variables: dict[str, Typed]
    site: Site | None
    operands: list[Value]


class Exit:
    def __init__(self, frame: Frame, label: Label, subject: str = "this value") -> None:
        self.arrivals: list[_Arrival] = []
        self._frame = frame
        self._label = label
        self._subject = subject
        self._before = dict(frame.variables)
        self._varying_depth, self._varying_exits = frame.varying_depth, frame.varying_exits
        #: Whether a varying number, were it a constant, might keep some of the paths from arriving.
        self._is_varying = False

    def arrive(self, result: Typed | None = None) -> NoReturn:
        """End the region here. Its jump is added by `close`, once the types are known."""
        frame = self._frame
        if result is not None:
            frame.variables[RESULT] = Typed(result.type, result.leaves, frame.ir.site)
        self._is_varying |= frame.varying_depth > self._varying_depth
        self.arrivals.append(_Arrival(frame.ir.region, frame.variables, frame.ir.site, []))
        raise RegionEnded

    def close(self, live: Container[str] | None = None) -> None:
        """Go on after the label with the merged variables; without `live`, with all of them."""
        frame = self._frame
        if not self.arrivals:
            frame.end_region()
        self._is_varying |= frame.varying_exits > self._varying_exits
        before = self._before.items()
        changed = {name for each in self.arrivals for name, _ in each.variables.items() ^ before}
        frame.variables = dict(self._before)
        for name in sorted(changed):
            frame.variables.pop(name, None)
            if live is None or name in live:
                frame.variables[name] = self._merge(name)
        for arrival in self.arrivals:
            with frame.ir.inside(arrival.region):
                frame.ir.jump(self._label, arrival.operands)

    def _merge(self, name: str) -> Typed:
        frame = self._frame
        values = [arrival.variables.get(name, UNBOUND) for arrival in self.arrivals]
        if self._is_varying and not _merge_without_loss(values):
            raise NeedsConstant
        common = meet(frame, values, self._subject if name == RESULT else f"`{name}`")
        if common.type is UNSIGNED_INT and any(x.leaf in frame.negative_ints for x in values):
            common = Typed(INT, (), common.origin)  # as in `h - 2**64 if h >= 2**63 else h`
        if any(value.type != common.type for value in values) or _differ(values):
            site = frame.ir.site
            for position, arrival in enumerate(self.arrivals):
                frame.ir.site = values[position].origin or arrival.site
                with frame.ir.inside(arrival.region):
                    values[position] = widen(frame, values[position], common.type)
            frame.ir.site = site
        outside = self._before.get(name, UNBOUND).leaves
        leaves = []
        for column in zip(*(value.leaves for value in values), strict=True):
            leaf = column[0]
            agreed = len(set(map(identity_of, column))) == 1
            if not (agreed and (isinstance(leaf, Constant) or leaf in outside)):
                leaf = merged(column, self._is_varying)
                self._label.parameters.append(leaf)
                for arrival, operand in zip(self.arrivals, column, strict=True):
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
    is_varying = isinstance(condition, Varying)
    frame.varying_depth += is_varying
    frame.fill(operation.regions[0], lambda: end.arrive(then()))
    frame.fill(operation.regions[1], lambda: end.arrive(otherwise()))
    frame.varying_depth -= is_varying
    frame.varying_exits += is_varying and len(end.arrivals) < 2
    end.close(live)
    return frame.variables.pop(RESULT, UNBOUND)


def block(frame: Frame, build: Callable[[Exit], object], live: Container[str] | None) -> None:
    """Run `build` in a block that it may leave early through the exit that it is given."""
    operation = frame.ir.construct(op.BLOCK)
    end = Exit(frame, operation.end)

    def body() -> None:
        build(end)
        end.arrive()

    frame.fill(operation.regions[0], body)
    end.close(live)
