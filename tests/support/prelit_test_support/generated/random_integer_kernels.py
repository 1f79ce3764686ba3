"""Random functions of integers near their limits, with plain Python as the oracle."""

import ast
import contextlib
import random
import warnings

import numpy as np

import prelit
from prelit_test_support.generated.number_types import INTEGERS, edge_values, spell
from prelit_test_support.kernel_text import define, indent, numbered

_ROWS, _FAILING_ROWS = 40, 6
#: A row is left out if Python's ints grow beyond this, as they could for ever.
_MOST_BITS = 20_000
_ERRORS = (OverflowError, ValueError, ZeroDivisionError)
_LITERALS = (0, 1, 2, 3, 7, -1, -5, 31, 100, 255, 2**31, 2**32 + 1, 2**62, 6364136223846793005)
_MASKS = ("255", "0xFFFFFFFF", "(2**63 - 1)", "mask")
_MODULAR = ("({} + {})", "({} - {})", "({} * {})", "({} ^ {})", "({} | {})", "(-{})", "(~{})")
_MODULAR += ("({} << 13)", "({} ** 3)")
_FORMS = (*_MODULAR, *_MODULAR[:3], "({} // {})", "({} % {})", "({} & {})", "abs({})")
_FORMS += ("({} << {} % 70)", "({} >> {})", "({} >> 5)", "({} ** ({} % 6))", "({} // 4)")
_FORMS += ("min({}, {})", "max({}, {})", "({} or {})", "divmod({}, {})[0]", "int({})")
_OF_PYTHON_INTS = ("math.gcd({}, {})", "math.comb({} % 70, {} % 40)", "({} & (2**64 - 1))")
_OF_PYTHON_INTS += ("int(np.uint8({}))", "int(float({}) * 0.5)", "({} % 2**64 >> 7)")

_LAUNCHED = """
def generated(out, first, second, data, mask):
    i = global_index()
    out[i] = compute(int(first[i]), int(second[i]), data[i], mask)
"""


class RandomIntegerKernel:
    """There are three kinds. Each must give Python's value or Python's exception, except that:

    - one of "Python ints" may raise OverflowError if some value in it has left 64 bits;
    - one of "mixed integers" may raise for what does not fit its dtype, or a division by zero,
      and where NumPy refuses a Python int it may give the value that Python ints have;
    - one of "low bits" has no exception to that, though it overflows all the time.
    """

    def __init__(self, seed):
        self.seed, self.chance = seed, random.Random(seed)
        self.kind = self.chance.choice(["Python ints", "Python ints", "mixed integers", "low bits"])
        self.dtype = self.chance.choice(INTEGERS)
        self.mask = self.chance.choice([2**20 - 1, 2**63 - 1, -(self.kind == "Python ints")])
        self.names = ["a", "b"]
        body = [line for _ in range(self.chance.randint(1, 3)) for line in self._statement(2)]
        result = self._expression(2)
        if self.kind == "low bits":
            result = f"{result} & {self.chance.choice(_MASKS)}"
        body.append(f"return int({result})")
        self.text = "\n".join(["def compute(a, b, x, mask):", *indent(body), _LAUNCHED])
        self.rows = [self._row() for _ in range(_ROWS)]

    def __str__(self):
        title = f"RandomIntegerKernel({self.seed!r}): {self.kind}, x of {spell(self.dtype)}"
        return f"{title}, mask = {self.mask}\n{numbered(self.text)}"

    def _row(self):
        share = self.chance.choice([0, 0, 0.3, 1])

        def value(cls):
            if self.chance.random() >= share:
                return cls(self.chance.randint(0 if np.iinfo(cls).min == 0 else -4, 9))
            limits, bits = np.iinfo(cls), self.chance.randrange(64)
            drawn = self.chance.randint(limits.min >> bits, limits.max >> bits)
            return self.chance.choice([cls(drawn), self.chance.choice(edge_values(cls))])

        return value(int), value(int), np.array([value(self.dtype) for _ in range(3)])

    def _expression(self, depth):
        chance = self.chance
        if depth == 0 or chance.random() < 0.1:
            if self.kind == "mixed integers" and chance.random() < 0.4:
                return f"x[{chance.randrange(3)}]"
            if chance.random() < 0.25:
                return (
                    f"({chance.choice(_LITERALS[: 9 if self.kind == 'mixed integers' else None])})"
                )
            return chance.choice(self.names)
        first, second = self._expression(depth - 1), self._expression(depth - 1)
        if chance.random() < 0.12:
            return f"({first} if {self._condition()} else {second})"
        if self.kind == "low bits":
            return chance.choice(_MODULAR).format(first, second)
        if self.kind == "mixed integers":
            return chance.choice(_FORMS).format(first, second)
        if chance.random() < 0.1:
            return f"({first} & {chance.choice(_MASKS)})"
        return chance.choice(_FORMS + _OF_PYTHON_INTS).format(first, second)

    def _condition(self):
        if self.kind == "low bits":
            return f"x[{self.chance.randrange(3)}] > 2"
        first, second, third = (self._expression(0) for _ in range(3))
        forms = ["{} < {}", "{} >= {}", "{} <= {} < {}", "{} != {}", "not ({} > {} or {} < 0)"]
        return self.chance.choice(forms).format(first, second, third)

    def _statement(self, depth):
        chance, roll = self.chance, self.chance.random()
        if depth and roll < 0.2:
            lines = [f"if {self._condition()}:", *indent(self._statement(depth - 1))]
            return lines + chance.choice([[], ["else:", *indent(self._statement(depth - 1))]])
        if depth and roll < 0.45:
            turns = chance.choice(["2", "int(x[0] % 4)"])
            return [f"for _ in range({turns}):", *indent(self._statement(depth - 1))]
        if depth == 2 and roll < 0.7:
            value = self._expression(chance.randrange(3))
            self.names.append(f"v{len(self.names)}")
            return [f"{self.names[-1]} = {value}"]
        symbol = chance.choice(["", "+", "+", "-", "*"])
        return [f"{chance.choice(self.names)} {symbol}= {self._expression(chance.randrange(3))}"]

    def in_python(self):
        """Yield each row, Python's value or exception, and the exceptions that may stand for it."""
        seen = []
        tree = _Watcher().visit(ast.parse(self.text))

        def watch(value):
            if type(value) is int and value.bit_length() > _MOST_BITS:
                raise _TooLarge
            seen.append(value)
            return value

        names = define("", watch=watch)
        exec(compile(ast.fix_missing_locations(tree), "<watched>", "exec"), names)
        for row in self.rows:
            seen.clear()
            try:
                with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
                    outcome = int(np.int64(names["compute"](*row, self.mask)))
            except _ERRORS as error:
                outcome = error
            except _TooLarge:
                continue
            yield row, outcome, self._excuses(seen)

    def _excuses(self, seen):
        if self.kind == "mixed integers":
            return _ERRORS
        seen = [value for value in seen if type(value) is int]
        is_large = any(not -(2**63) <= value < 2**63 for value in seen)
        # An int that a mask of 64 bits has made unsigned cannot be combined with a negative one.
        is_unsigned = "2**64" in self.text and min(seen, default=0) < 0
        return (OverflowError,) if self.kind == "Python ints" and (is_large or is_unsigned) else ()

    def check(self, backend):
        """Return how many rows gave a value, and how many were seen to raise."""
        kernel, device = prelit.kernel(define(self.text)["generated"]), prelit.backend(backend)

        def run(rows):
            columns = [device.asarray(np.array(column)) for column in zip(*rows, strict=True)]
            out = device.zeros(len(rows), np.int64)
            kernel(out, *columns, self.mask, ndrange=len(rows), backend=device)
            device.synchronize()
            return np.asarray(out if isinstance(out, np.ndarray) else out.to_numpy()).tolist()

        sure, others = [], []
        for row, outcome, excuses in self.in_python():
            (others if excuses or type(outcome) is not int else sure).append(
                (row, outcome, excuses)
            )
        safe_rows = [row for row, _, _ in sure]
        if sure:
            assert run(safe_rows) == [outcome for _, outcome, _ in sure]
        values, failures = len(sure), 0
        for row, outcome, excuses in others:
            try:
                # Among others that cannot fail, so that it runs in a lane of a whole vector.
                actual = run([row, *safe_rows])[0]
            except _ERRORS as error:
                is_right = type(error) is type(outcome) or isinstance(error, excuses)
                assert is_right, f"{row} raised {error!r}, where Python has {outcome!r}"
                if (failures := failures + 1) == _FAILING_ROWS and backend != "cpu":
                    break
            else:
                if self.kind == "mixed integers" and isinstance(outcome, OverflowError):
                    outcome = self._without_refusals(row)
                    if actual != outcome:  # later operations may be exact too
                        a, b, x = row
                        outcome = define(self.text)["compute"](a, b, x.tolist(), self.mask)
                assert actual == outcome, f"{row} gave {actual}, where Python has {outcome!r}"
                values += 1
        return values, failures

    def _without_refusals(self, row):
        """Use Python ints for only those operations that NumPy refuses."""

        def apply(operation, left, right):
            try:
                return operation(left, right)
            except OverflowError:
                return operation(int(left), int(right))

        tree = _Applier().visit(_Watcher().visit(ast.parse(self.text)))
        names = define("", apply=apply, watch=lambda value: value)
        exec(compile(ast.fix_missing_locations(tree), "<applied>", "exec"), names)
        with np.errstate(all="ignore"), contextlib.suppress(*_ERRORS):
            return names["compute"](*row, self.mask)
        return None


class _TooLarge(Exception):
    pass


class _Watcher(ast.NodeTransformer):
    """Pass the value of each expression through `watch`."""

    def visit(self, node):
        if isinstance(node, ast.AugAssign):
            old = ast.Name(node.target.id, ast.Load())
            node = ast.Assign([node.target], ast.BinOp(old, node.op, node.value))
        node = self.generic_visit(node)
        is_variable = isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)
        if isinstance(node, ast.BinOp | ast.UnaryOp | ast.Call) or is_variable:
            return ast.Call(ast.Name("watch", ast.Load()), [node], [])
        return node


class _Applier(ast.NodeTransformer):
    """Pass each binary operation through `apply`."""

    def visit_BinOp(self, node):
        node = self.generic_visit(node)
        operation = ast.parse("lambda left, right: left + right", mode="eval").body
        operation.body.op = node.op
        return ast.Call(ast.Name("apply", ast.Load()), [operation, node.left, node.right], [])


def assert_as_python(backend, count, seed=0):
    values = failures = 0
    for number in range(count):
        kernel = RandomIntegerKernel(f"{seed}:{number}")
        try:
            found = kernel.check(backend)
        except Exception as error:
            error.add_note(str(kernel))
            raise
        values, failures = values + found[0], failures + found[1]
    assert values > 0.5 * _ROWS * count
    assert failures > count
