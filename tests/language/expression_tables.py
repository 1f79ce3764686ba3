"""Check the type and value of many expressions, on many operands, with a single kernel."""

import itertools
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pytest

import prelit
from prelit_test_support.generated.number_types import COMPLEXES, REALS, TYPES, WEAK, spell
from prelit_test_support.kernel_text import define, indent

NAMES = "abc"
UNSPECIFIED = object()


@dataclass
class Expression:
    """Text in the operands `a`, `b` and `c`, and a function that says what it should give.

    That returns a number or `UNSPECIFIED`, or raises what the kernel should. A `TypeError` means
    that the operands' types are refused.
    """

    text: str
    expected: Callable
    ulps: float = 0
    signed_zero: bool = True


def _define_type_number():
    # NumPy's classes come first, since float64 is also a float; and bool before int.
    # On Windows `np.frexp` gives an `np.intc`, which only Python tells from an `np.int32`.
    names = {np.int32: "(np.int32, np.intc)"}
    tests = [
        line
        for cls in (*REALS, *COMPLEXES, *WEAK)
        for line in (
            f"if isinstance(value, {names.get(cls, spell(cls))}):",
            f"    return {TYPES.index(cls)}",
        )
    ]
    return define("\n".join(["def type_number(value):", *indent(tests), "    return -1\n"]))


_type_number = _define_type_number()["type_number"]


def _outcomes(expression, rows):
    outcomes = []
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        for row in rows:
            try:
                outcomes.append(expression.expected(*row))
            except (TypeError, ValueError, ArithmeticError) as error:
                outcomes.append(error)
    return outcomes


def is_refused(expression, types):
    return isinstance(_outcomes(expression, [[cls(2) for cls in types]])[0], TypeError)


def assert_refused(expressions, types):
    """Each of the expressions that NumPy refuses for these types is a `CompileError`."""
    accepted = []
    for expression in expressions:
        if is_refused(expression, types):
            text = f"def refused({', '.join(NAMES[: len(types)])}):\n    return {expression.text}\n"
            try:
                prelit.function(define(text)["refused"])(*(cls(1) for cls in types), backend="cpu")
            except prelit.CompileError as error:
                assert expression.text in str(error)
            else:
                accepted.append(expression.text)
    assert accepted == []


class Table:
    """One kernel that evaluates the expressions for each row of operands.

    An operand named in `uniform` is a scalar argument; the others differ from lane to lane.
    """

    def __init__(self, expressions, rows, uniform=""):
        self.rows = list(rows)
        self.types = tuple(map(type, self.rows[0]))
        self.uniform = [NAMES.index(name) for name in uniform]
        self.expressions = [each for each in expressions if not is_refused(each, self.types)]
        self.outcomes = [_outcomes(each, self.rows) for each in self.expressions]
        self.raises = np.array([[isinstance(x, Exception) for x in each] for each in self.outcomes])
        self.result_types = [self._result_type(outcomes) for outcomes in self.outcomes]
        self.kernel = prelit.kernel(define(self._text(), type_number=_type_number)["table"])

    @staticmethod
    def _result_type(outcomes):
        numbers = (each for each in outcomes if isinstance(each, (*WEAK, np.generic)))
        cls = type(next(numbers, 0))  # `a // 0` never has a result
        return cls if cls in WEAK else np.dtype(np.dtype(cls).name).type

    def _text(self):
        names = NAMES[: len(self.types)]
        lines = ["i = global_index()"]
        for position, (name, cls) in enumerate(zip(names, self.types, strict=True)):
            if position not in self.uniform:
                lines.append(f"{name} = {spell(cls) if cls in WEAK else ''}({name}[i])")
        for k, expression in enumerate(self.expressions):
            steps = [f"result = {expression.text}", f"out{k}[i] = result"]
            steps.append(f"types[{k}, i] = type_number(result)")
            lines += [f"if wanted[{k}, i]:", *indent(steps)] if self.raises[k].any() else steps
        outs = [f"out{k}" for k in range(len(self.expressions))]
        header = f"def table({', '.join([*names, 'wanted', 'types', *outs])}):"
        return "\n".join([header, *indent(lines)]) + "\n"

    def _launch(self, backend, places, wanted):
        columns = zip(*(self.rows[place] for place in places), strict=True)
        operands = [
            column[0] if position in self.uniform else np.array(column, cls)
            for position, (column, cls) in enumerate(zip(columns, self.types, strict=True))
        ]
        types = np.full(wanted.shape, -1, np.int8)
        outs = [np.zeros(len(places), cls) for cls in self.result_types]
        wanted = np.ascontiguousarray(wanted)
        self.kernel(*operands, wanted, types, *outs, ndrange=len(places), backend=backend)
        return types, outs

    def check(self, backend):
        batches = {}
        for place, row in enumerate(self.rows):
            batches.setdefault(repr([row[position] for position in self.uniform]), []).append(place)
        faults = {}
        for places in batches.values():
            types, outs = self._launch(backend, places, ~self.raises[:, places])
            for k, expression in enumerate(self.expressions):
                for place, number, actual in zip(places, types[k], outs[k], strict=True):
                    if fault := self._fault(k, place, number, actual):
                        faults.setdefault(expression.text, []).append(fault)
        report = [f"{text}: {len(each)} wrong, as {each[:3]}" for text, each in faults.items()]
        assert not faults, "\n".join(report)
        self._check_errors(backend)

    def _fault(self, k, place, number, actual):
        expected = self.outcomes[k][place]
        if self.raises[k, place]:
            return None
        if number != TYPES.index(self.result_types[k]):
            return f"type {spell(TYPES[number])}, not {spell(self.result_types[k])}"
        if expected is UNSPECIFIED or _agree(actual, expected, self.expressions[k]):
            return None
        return f"{self.rows[place]} gave {actual!r}, not {expected!r}"

    def _check_errors(self, backend):
        for k, raising in enumerate(self.raises):
            places = np.flatnonzero(raising)
            for place in places[:: len(places) // 8 + 1]:
                # The expressions that are always evaluated raise for no row.
                wanted = np.arange(len(self.raises))[:, None] == k
                with pytest.raises(type(self.outcomes[k][place])):
                    self._launch(backend, [place], wanted)
                    pytest.fail(f"{self.expressions[k].text} of {self.rows[place]} did not raise")


def _agree(actual, expected, expression):
    if actual.dtype.kind not in "fc":
        return actual == expected
    limits = np.finfo(actual.dtype)
    actual, expected = complex(actual), complex(expected)
    parts = [(actual.real, expected.real), (actual.imag, expected.imag)]
    size = max((abs(wanted) for _, wanted in parts if np.isfinite(wanted)), default=0)
    tolerance = expression.ulps * max(size * float(limits.eps), float(limits.smallest_subnormal))
    for got, wanted in parts:
        if got == wanted:
            if not got and expression.signed_zero and str(got) != str(wanted):
                return False
        elif not (abs(got - wanted) <= tolerance or (got != got and wanted != wanted)):
            return False
    return True


def check(backend, expressions, *operands, uniform=""):
    """Check the expressions that NumPy accepts, on every combination of the operands' values."""
    Table(expressions, itertools.product(*operands), uniform).check(backend)
