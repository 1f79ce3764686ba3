"""Random functions for `njit`, with the real Numba as the oracle of their types and values.

They avoid only what the manual's table of differences lists, and each such place says so. Three of
its rows cannot be avoided by construction, and are recognised afterwards.
"""

import ast
import builtins
import cmath
import math
import random
import re
import warnings

import numpy as np

import prelit.numba
from prelit_test_support.kernel_text import define, indent, numbered

_WHOLE = ("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64")
_REAL = ("float32", "float64")
_OF_KIND = {"whole": _WHOLE, "real": _REAL, "complex": ("complex64", "complex128")}
_OF_KIND["bool"] = ("bool_",)
_LITERALS = {
    "whole": (
        "0",
        "1",
        "2",
        "3",
        "7",
        "(-1)",
        "(-5)",
        "100",
        "255",
        "2**31",
        "6364136223846793005",
    ),
    "real": ("0.0", "0.5", "1.5", "(-2.25)", "0.1", "3.0", "1e3"),
    "complex": ("1j", "(0.5 - 2j)"),
    "bool": ("True", "False"),
}
# In these, {w} is whole, {r} real, {n} either, {c} complex and {b} a bool. Uint64 and a signed
# integer meet in a float, so what is meant to be whole need not be; Numba refuses some of those.
# It gets `np.sign` of a large unsigned integer wrong, and rounds one in `math.trunc`.
_FORMS = {
    "whole": (
        *(f"({{w}} {sign} {{w}})" for sign in ("+", "-", "*", "//", "%", "&", "|", "^", "+", "*")),
        *("({w} + {b})", "({b} * {w})", "({b} - {b})", "(-{w})", "(+{w})", "(~{w})", "abs({w})"),
        # A count outside 0 to 63, and a float that does not fit its integer, are undefined.
        *("({w} << ({w} & 63))", "({w} >> ({w} & 63))", "int(small({r}))", "round(small({r}))"),
        *("math.floor(small({r}))", "math.ceil(small({r}))", "math.trunc(small({r}))", "int({w})"),
        *("({w} ** 2)", "({w} ** 3)", "({w} ** ({w} & 7))", "min({w}, {w})", "max({w}, {w})"),
        *("np.{W}({w})", "np.{W}({w})", "np.int32(small({r}))", "({w} if {b} else {w})"),
        *("({w} or {w})", "np.add({w}, {w})", "np.maximum({w}, {w})", "np.abs({w})"),
        *("np.sign(np.int32({w}))", "np.square({w})", "ints[{w} & 3]", "len(ints)", "ints.sum()"),
        *("ints.max()", "ints.argmin()", "helper({w}, {w})", "({w}, {w})[1]", "sum(ints)"),
    ),
    "real": (
        *(f"({{{a}}} {sign} {{{b}}})" for sign in "+-*/" for a, b in ("rr", "rn", "nr")),
        *("({w} / {w})", "({r} // {n})", "({r} % {n})", "({r} * {b})", "(-{r})", "abs({r})"),
        *("({r} ** 2)", "({r} ** 3)", "({r} ** ({w} & 3))", "float({n})", "np.{R}({n})"),
        *("math.sqrt({n})", "math.fabs({n})", "math.copysign({r}, {n})", "np.sqrt({n})"),
        *("np.floor({r})", "np.rint({r})", "np.multiply({n}, {r})", "np.minimum({r}, {n})"),
        *("np.divide({n}, {n})", "min({r}, {n})", "max({n}, {r})", "({n} if {b} else {r})"),
        *("{c}.real", "{c}.imag", "reals[{w} & 3]", "reals.min()", "reals.sum()", "ints.mean()"),
        *("(reals * {n})[1]", "(ints + {r})[2]", "(ints / {w})[0]", "helper({r}, {n})"),
        *("divmod({r}, {n})[1]", "np.where(reals > 0, reals, {r})[0]", "reals.mean()"),
    ),
    "complex": (
        *("({c} + {n})", "({r} - {c})", "({c} + {c})", "(-{c})", "complex({r}, {r})"),
        *("np.{C}({n})", "{c}.conjugate()", "({c} if {b} else {n})"),
    ),
    "bool": (
        *(f"({{n}} {sign} {{n}})" for sign in ("<", "<=", "==", "!=", ">", ">=")),
        *("({b} and {b})", "({b} | {b})", "({b} ^ {b})", "(not {n})", "(~bool({n}))", "bool({n})"),
        *("math.isnan({r})", "({c} == {c})", "({w} in (1, 2, 3))", "np.isfinite({n})"),
    ),
}
#: The last digits of these may differ, so they come only at the end, where nothing amplifies that.
_INEXACT = (
    *("math.exp(small({n}) / 16)", "math.log({n})", "math.sin(small({n}))", "np.tanh({n})"),
    *("math.hypot({r}, {n})", "math.atan2({r}, {r})", "np.arctan2({n}, {n})", "abs({c})"),
    *("(abs({r}) ** 0.5)", "math.pow(abs({r}), 1.5)", "np.log1p({n})"),
)
_KINDS = {"w": "whole", "r": "real", "c": "complex", "b": "bool"}
_HELPERS = """
@njit
def small(x):
    return x if -100 < x < 100 else x * 0 if math.isfinite(x) else type(x)(1)

@njit
def helper(x, y):
    return x * 3 - y
"""
_ERRORS = OverflowError, ZeroDivisionError, IndexError, ValueError


class Refused(Exception):
    """Numba itself does not compile the function."""


class Listed(Exception):
    """The two differ, and the function has something for which the manual says that they may."""


class RandomNumbaFunction:
    def __init__(self, seed):
        self.seed, self.chance = seed, random.Random(seed)
        chance = self.chance
        kinds = ["whole", "real", *chance.choices(list(_OF_KIND), (5, 3, 1, 1), k=2)]
        self.types = {name: chance.choice(_OF_KIND[x]) for name, x in zip("abcd", kinds)}
        self.arrays = {"ints": chance.choice(_WHOLE), "reals": chance.choice(_REAL)}
        self.kinds = dict(zip("abcd", kinds))
        self.all_kinds = dict(self.kinds)  # with those that only a branch has
        self.options = {"error_model": chance.choice(["python", "numpy"])}
        body = [line for _ in range(chance.randint(1, 3)) for line in self._statement(2)]
        results = [self._expression(chance.choice(kinds), 2), chance.choice(list(self.kinds))]
        results += [self._fill(chance.choice(_INEXACT), 1)] if chance.random() < 0.25 else []
        body.append(f"return {', '.join(results)}")
        self.text = "\n".join(["def generated(a, b, c, d, ints, reals):", *indent(body)])
        variables = [x for x in self.kinds if x not in self.types and self.kinds[x] == "real"]
        self.declared = {x: chance.choice(_REAL) for x in variables if chance.random() < 0.3}
        self.has_signature = chance.random() < 0.2
        self.rows = [self._row() for _ in range(6)]

    def __str__(self):
        title = f"RandomNumbaFunction({self.seed!r}): {self.types | self.arrays}, {self.options}"
        return f"{title}, locals {self.declared}\n{numbered(self.text)}"

    def _expression(self, kind, depth):
        chance = self.chance
        if depth and chance.random() < 0.8:
            return self._fill(chance.choice(_FORMS[kind]), depth - 1)
        names = [name for name, each in self.kinds.items() if each == kind]
        return chance.choice(names if names and chance.random() < 0.75 else _LITERALS[kind])

    def _fill(self, form, depth):
        head, *parts = form.split("{")
        for part in parts:
            letter, rest = part[0], part[2:]
            if letter.isupper():
                head += self.chance.choice(_OF_KIND[_KINDS[letter.lower()]]) + rest
            else:
                kind = _KINDS.get(letter) or self.chance.choice(["whole", "real"])
                value = self._expression(kind, depth)
                head += (f"({value})" if rest.startswith(".") or "**" in value else value) + rest
        return head

    def _statement(self, depth):
        chance, roll = self.chance, self.chance.random()
        if depth and roll < 0.35:
            heads = ["if {b}:", "for _ in range(3):", "for _ in range(np.int64({w}) & 3):"]
            head, known = self._fill(chance.choice(heads), 1), dict(self.kinds)
            body = [
                line for _ in range(chance.randint(1, 2)) for line in self._statement(depth - 1)
            ]
            self.kinds = known
            return [head, *indent(body)]
        if roll < 0.5:
            forms = [
                "ints[{w} & 3] = {w}",
                "reals[{w} & 3] = {n}",
                "ints[1] += {w}",
                "reals[2] *= {n}",
            ]
            return [self._fill(chance.choice(forms), 1)]
        name = chance.choice(list(self.kinds))
        kind = self.kinds[name]
        if roll < 0.7 and kind in ("whole", "real"):
            return [f"{name} {chance.choice('+-*')}= {self._expression(kind, 1)}"]
        if roll < 0.85:
            name, kind = f"v{chance.randrange(10**4)}", chance.choice(["whole", "real"])
        line = f"{name} = {self._expression(kind, 2)}"
        self.kinds[name] = self.all_kinds[name] = kind
        return [line]

    def _number(self, name):
        chance, dtype = self.chance, np.dtype(name)
        if dtype.kind in "iu":
            limits = np.iinfo(dtype)
            edges = [limits.min, limits.max, limits.max // 2 + 1, 0, 1]
            return dtype.type(chance.choice([*edges, *(chance.randint(0, 99) for _ in range(5))]))
        if dtype.kind == "b":
            return dtype.type(chance.random() < 0.5)
        # Sums of these are exact in any order.
        real = chance.choice([0.0, 1.0, *(chance.randint(-400, 400) / 8 for _ in range(6))])
        return dtype.type(complex(real, chance.randint(-9, 9)) if dtype.kind == "c" else real)

    def _row(self):
        arrays = [np.array([self._number(x) for _ in range(4)]) for x in self.arrays.values()]
        return [*map(self._number, self.types.values()), *arrays]

    def _compiled(self, numba):
        if numba not in _helpers:
            _helpers[numba] = define(_HELPERS, njit=numba.njit, math=math)
        names = {x: _helpers[numba][x] for x in ("small", "helper")}
        function = define(self.text, math=math, **names)["generated"]
        declared = {name: getattr(numba, each) for name, each in self.declared.items()}
        parameters = [*self.types.values(), *(f"{each}[:]" for each in self.arrays.values())]
        signature = [f"({', '.join(parameters)})"] if self.has_signature else []
        return numba.njit(*signature, locals=declared, **self.options)(function)

    def run(self, numba):
        """The type of the result, and for each row its value or error and the arrays."""
        compiled, outcomes = self._compiled(numba), []
        for row in self.rows:
            arguments = [np.copy(x) if np.ndim(x) else x for x in row]
            if self.has_signature:  # so that they are cast
                arguments[:2] = int(np.int64(arguments[0])), float(arguments[1])
            try:
                outcomes.append((compiled(*arguments), *(x.tolist() for x in arguments[4:])))
            except _ERRORS as error:
                outcomes.append(type(error))
        result = compiled.nopython_signatures[0].return_type
        return [str(numba.types.unliteral(each)) for each in result], outcomes

    def difference(self):
        """Return None if there is none."""
        import numba

        with warnings.catch_warnings(action="ignore"):
            try:
                wanted = self.run(numba)
            except (numba.core.errors.NumbaError, NotImplementedError) as error:
                raise Refused(str(error)) from None
            found = self._compare(*wanted)
            if found and (row := self._listed_cause(numba)):
                raise Listed(row)
        return found and f"{self}\n{found}"

    def _compare(self, wanted_type, wanted):
        try:
            found_type, found = self.run(prelit.numba)
        except prelit.CompileError as error:
            return str(error)
        if found_type != wanted_type:
            return f"returns {found_type}, not {wanted_type}"
        for row, ours, theirs in zip(self.rows, found, wanted, strict=True):
            if not _agree(ours, theirs, has_signed_zeros="reals.min()" not in self.text):
                return f"on {row}\ngives {ours}\nnot   {theirs}"
        return None

    def _listed_cause(self, numba):
        """Ask Numba how it has typed each operation."""
        if _has_constant_condition(self.text):
            return "a constant condition"
        compiled = self._compiled(numba)
        if not compiled.signatures:
            compiled.compile(tuple(map(numba.typeof, self.rows[0])))
        typing = next(iter(compiled.overloads.values())).type_annotation
        statements = [each for block in typing.blocks.values() for each in block.body]
        made_by = {
            x.target.name: x.value for x in statements if isinstance(x, numba.core.ir.Assign)
        }

        def is_small(variable):
            callee = getattr(made_by.get(variable.name), "func", None)
            return callee and getattr(made_by.get(callee.name), "name", None) == "small"

        def is_real(variable):
            return isinstance(typing.typemap[variable.name], numba.types.Float)

        for name, value in made_by.items():
            result = getattr(value, "op", None) and typing.calltypes.get(value)
            if result and isinstance(result.return_type, numba.types.Integer):
                is_declared = name.partition(".")[0] in self.declared
                if isinstance(typing.typemap[name], numba.types.Float) and not is_declared:
                    return "an early guess at a type"
                if value.op == "call" and any(is_real(x) and not is_small(x) for x in value.args):
                    return "a float that may not fit an integer"
        wholes = {x for x in made_by if self.all_kinds.get(x.partition(".")[0]) == "whole"}
        types = {str(typing.typemap[name]) for name in wholes}
        if "for " in self.text and "float64" in types:
            return "an early guess at a type"
        for each in statements:
            is_store = isinstance(each, numba.core.ir.SetItem | numba.core.ir.StaticSetItem)
            if is_store and each.target.name == "ints" and is_real(each.value):
                return "a float that may not fit an integer"
        return None


_helpers = {}


def _has_constant_condition(text):
    nodes, fixed = list(ast.walk(ast.parse(text))), {"np", "math"}

    def is_constant(node):
        if isinstance(node, ast.Subscript) and isinstance(node.value, ast.Tuple):
            return is_constant(node.value.elts[1])
        if isinstance(node, ast.Name):
            return node.id in fixed or node.id in vars(builtins)
        return all(map(is_constant, ast.iter_child_nodes(node)))

    for node in nodes:
        if isinstance(node, ast.Assign) and is_constant(node.value):
            fixed.add(getattr(node.targets[0], "id", ""))
    tests = [x.values[0] if isinstance(x, ast.BoolOp) else getattr(x, "test", None) for x in nodes]
    return any(map(is_constant, filter(None, tests)))


def _agree(found, wanted, has_signed_zeros):
    def shown(value):
        return repr(value) if has_signed_zeros else re.sub(r"-(0\.0\b)", r"\1", repr(value))

    if isinstance(found, type) or isinstance(wanted, type):
        return found is wanted
    (results, *arrays), (wanted_results, *wanted_arrays) = found, wanted
    if shown((results[:2], arrays)) != shown((wanted_results[:2], wanted_arrays)):
        return False
    return all(
        repr(a) == repr(b) or cmath.isclose(a, b, rel_tol=1e-6)
        for a, b in zip(results[2:], wanted_results[2:], strict=True)
    )
