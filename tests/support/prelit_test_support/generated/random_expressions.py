"""Random expressions of a wanted type, made only of operations that are exact to the bit."""

import functools
import itertools
import math
from dataclasses import dataclass, field, replace

import numpy as np

from prelit_test_support.generated.number_types import (
    FLOATS,
    INTEGERS,
    REALS,
    WEAK,
    edge_values,
    kind,
    spell,
)

WEAK_REALS = WEAK[:3]

# A form is listed as often as it should be chosen. Left out is whatever shows the sign of a NaN,
# or picks one of two zeros.
_ARITHMETIC = [f"({{}} {symbol} {{}})" for symbol in "+ + + - - * * / // % & | ^ << >>".split()]
_COMPARISONS = [f"({{}} {symbol} {{}})" for symbol in "< <= > >= == !=".split()]
_OF_TWO = [*_ARITHMETIC, *_COMPARISONS, "divmod({}, {})[1]"]
_OF_ONE = ["(-{})", "abs({})", "(not {})"]
_OF_AN_INTEGER = ["(~{})", "({} ** 2)", "({} ** 3)", "({} >> 1)", "({} // 3)", "({} % 7)"]
_OF_A_FLOAT = ["({} ** 2)", "np.sqrt({})", "np.floor({})", "np.rint({})", "np.isnan({})"]
_OF_A_FLOAT += ["round(tame({}))", "math.floor(tame({}))", "math.isinf({})"]
#: What generated text may call. Converting its result to an int cannot fail.
PRELUDE = ["def tame(x):", "    return x if -60000 < x < 60000 else type(x)(3)"]


@functools.cache
def _result_type(form, operands):
    """Ask Python and NumPy themselves, so that the generator holds no rules of promotion."""
    names = {"np": np, "math": math, "a": operands[0](1), "b": operands[-1](1), "tame": lambda x: x}
    try:
        with np.errstate(all="ignore"):
            return type(eval(form.format("a", "b"), names))
    except TypeError:
        return None


@functools.cache
def _productions(types):
    """For each of these types, the forms that give it, each with its choices of operand types."""
    forms = [(form, pair) for form in _OF_TWO for pair in itertools.product(types, repeat=2)]
    for cls in types:
        own = {"b": [], "f": _OF_A_FLOAT}.get(kind(cls), _OF_AN_INTEGER)
        forms += [(form, (cls,)) for form in _OF_ONE + own]
    table = {cls: {} for cls in types}
    for form, operands in forms:
        if (result := _result_type(form, operands)) in table:
            table[result].setdefault(form, []).append(operands)
    return {
        cls: [entry for entry in found.items() for _ in range(max(_OF_TWO.count(entry[0]), 1))]
        for cls, found in table.items()
    }


@dataclass(frozen=True)
class Variable:
    name: str
    type: type
    uniform: bool = False
    writable: bool = True


@dataclass(frozen=True)
class Memory:
    """An array. `own` is the subscript of this item's elements, with {} for any of three slots.

    Without it, any index is free of races.
    """

    name: str
    type: type
    own: str | None = None
    writable: bool = False
    #: Never written, and over twice as long as the range.
    is_input: bool = False


@dataclass(frozen=True)
class Helper:
    name: str
    table: Memory
    parameters: tuple[type, ...]
    results: tuple[type, ...]


@dataclass
class Scope:
    """What an expression may name."""

    variables: list[Variable] = field(default_factory=list)
    memories: list[Memory] = field(default_factory=list)
    helpers: list[Helper] = field(default_factory=list)
    #: Ready-made texts with their types, such as elements of a matrix.
    extras: list[tuple[str, type]] = field(default_factory=list)
    is_uniform: bool = False

    def inner(self):
        return replace(self, variables=list(self.variables))

    def uniform_part(self):
        variables = [each for each in self.variables if each.uniform]
        return Scope(variables, [each for each in self.memories if each.is_input], is_uniform=True)


def signed_low_bits(text):
    """An expression of Python ints, made safe from overflow."""
    return f"(({text} & 0xFFFFFFFFFFFF) - 0x800000000000)"


class Expressions:
    """Writes expressions over a few dtypes and the weak types. Only `reckless` ones may raise."""

    def __init__(self, chance):
        self.chance = chance
        dtypes = {chance.choice(INTEGERS), chance.choice(FLOATS), *chance.sample(REALS, 2)}
        self.dtypes = [cls for cls in REALS if cls in dtypes]
        self.types = tuple(cls for cls in REALS + WEAK_REALS if cls in {*dtypes, np.bool_, *WEAK})
        self.reckless = self.odds(0.2)

    def odds(self, probability):
        return self.chance.random() < probability

    def any_type(self):
        return self.chance.choice([*self.dtypes, *self.dtypes, int, int, float, bool])

    def of_any_type(self, scope, depth=2):
        return self.of_type(self.any_type(), scope, depth)

    def of_type(self, cls, scope, depth=2):
        if depth <= 0 or self.odds(0.1):
            return self._leaf(cls, scope, depth)
        roll = self.chance.random()
        helpers = [helper for helper in scope.helpers if helper.results == (cls,)]
        if helpers and roll < 0.2:
            return self.call(self.chance.choice(helpers), scope, depth - 1)
        if roll < 0.7:
            return self._operation(cls, scope, depth - 1)
        if roll < 0.82:
            return self.converted(cls, scope, depth - 1)
        return self._meeting(cls, scope, depth - 1)

    def converted(self, cls, scope, depth=2):
        source = self.any_type()
        return self._cast(cls, source, self.of_type(source, scope, depth))

    def storable(self, cls, scope, depth=2):
        """A value of any type for an element of `cls`."""
        if kind(cls) in "iu" and not (self.reckless and self.odds(0.2)):
            return self.converted(cls, scope, depth)
        return self.of_any_type(scope, depth)

    def _cast(self, cls, source, text):
        """Between NumPy's integers a cast wraps, where any other must fit."""
        if kind(cls) in "iu" and kind(source) != "b":
            text = f"np.int64(tame({text}))" if kind(source) == "f" else text
            text = f"np.int64({text})" if int in (cls, source) else text
        return f"{spell(cls)}({text})"

    def call(self, helper, scope, depth):
        arguments = [self.of_type(cls, scope, depth) for cls in helper.parameters]
        if self.odds(0.3):
            arguments[-1] = f"p{len(arguments) - 1}={arguments[-1]}"
        return f"{helper.name}({', '.join([helper.table.name, 'i', *arguments])})"

    def literal(self, cls):
        if self.odds(0.3) or kind(cls) == "b":
            value = np.array(self.chance.choice(edge_values(cls))).item()
        else:
            value = self.chance.randint(0 if kind(cls) == "u" else -9, 9)
            value = value / 4 if kind(cls) == "f" else value
        text = repr(value).replace("inf", "math.inf").replace("nan", "math.nan")
        return f"{spell(cls)}({text})" if cls not in WEAK else f"({text})" if "-" in text else text

    def _leaf(self, cls, scope, depth):
        """Never a literal: expressions of literals alone have any size."""
        named = [each for each in scope.variables if each.type is cls]
        if named and self.odds(0.65):
            # Prefer what has been computed to the indices and arguments.
            return self.chance.choice(named + [each for each in named if each.writable] * 3).name
        extras = [text for text, extra in scope.extras if extra is cls]
        if extras and self.odds(0.3):
            return self.chance.choice(extras)
        matching = [each for each in scope.memories if each.type is cls]
        memory = self.chance.choice(matching or scope.memories)
        element = self.element(memory, scope, depth)
        return element if matching else self._cast(cls, memory.type, element)

    def _operation(self, cls, scope, depth):
        form, choices = self.chance.choice(_productions(self.types)[cls])
        operands = self.chance.choice(choices)
        literal = self.chance.randrange(6) if len(operands) == 2 else None
        texts = []
        for position, operand in enumerate(operands):
            other = operands[-1 - position]
            must_fit = operand is int and other in INTEGERS and other is not np.int64
            must_fit = must_fit and form not in _COMPARISONS
            if position == literal:
                texts.append(str(self.chance.randrange(70)) if must_fit else self.literal(operand))
            elif must_fit and not (self.reckless and form != "({} / {})"):
                texts.append(f"({self.of_type(int, scope, depth)} & 127)")
            else:
                texts.append(self.of_type(operand, scope, depth))
        if all(operand in (bool, int) for operand in operands):
            return self._on_python_ints(cls, form, texts)
        return form.format(*texts)

    def _on_python_ints(self, cls, form, texts):
        """Overflow has tests of its own. Here it would end most kernels early."""
        if any(symbol in form for symbol in ("//", "abs")):
            texts[0] = f"({texts[0]} >> 1)"
        if len(texts) == 2 and not (self.reckless and self.odds(0.2)):
            if "<<" in form or ">>" in form:
                texts[1] = f"({texts[1]} & 127)"
            elif any(symbol in form for symbol in ("/", "%", "divmod")):
                texts[1] = f"({texts[1]} | 1)"
        text = form.format(*texts)
        may_overflow = any(symbol in form for symbol in ("+", "-", "*", "<<"))
        return signed_low_bits(text) if cls is int and may_overflow else text

    def _meeting(self, cls, scope, depth):
        """Both sides have the same type, so the meeting converts nothing."""
        first = self.of_type(cls, scope, depth)
        second = self.literal(cls) if self.odds(0.3) else self.of_type(cls, scope, depth)
        form = self.chance.choice(["if", "if", "min", "max", "and", "or", "tuple"])
        if form == "if":
            return f"({first} if {self.condition(scope, depth)} else {second})"
        if form == "tuple":
            return f"({first}, {second}, {self.literal(cls)})[{self.small(scope, 3, depth)}]"
        return (
            f"{form}({first}, {second})" if form in ("min", "max") else f"({first} {form} {second})"
        )

    def condition(self, scope, depth=1):
        roll = self.chance.random()
        if roll < 0.15 and depth > 0:
            word = self.chance.choice(["and", "or", "and not"])
            return f"({self.condition(scope, depth - 1)} {word} {self.condition(scope, depth - 1)})"
        if roll < 0.3 and not scope.is_uniform:
            return f"i {self.chance.choice(['<', '>=', '==', '!='])} {self.chance.randrange(24)}"
        if roll < 0.5:
            return f"{self.small(scope, self.chance.randint(2, 4), depth)} == 1"
        if roll < 0.58:
            return " < ".join(self.of_any_type(scope, 0) for _ in range(3))
        if roll < 0.65:
            # Bare, it might meet another type in an `and`.
            return f"bool({self.of_any_type(scope, depth)})"
        operands = self.of_any_type(scope, depth), self.of_any_type(scope, 0)
        return self.chance.choice(_COMPARISONS[:4]).format(*operands)

    def small(self, scope, limit, depth=1):
        """An integer of some type, from 0 to below `limit`."""
        cls = self.chance.choice([int, *(each for each in self.dtypes if each in INTEGERS)])
        return f"{self.of_type(cls, scope, depth)} % {limit}"

    def element(self, memory, scope, depth=1):
        if memory.own is None:
            return f"{memory.name}[{self.index(memory, scope, depth)}]"
        slot = self.small(scope, 3, depth - 1) if depth >= 0 else self.chance.randint(-3, 2)
        return memory.name + memory.own.format(slot)

    def index(self, memory, scope, depth=1):
        length, shift = f"len({memory.name})", self.chance.randint(1, 4)
        if memory.is_input and not scope.is_uniform and self.odds(0.6):
            if self.reckless and self.odds(0.05):
                return self.chance.choice(
                    [f"{length} - 30 + i", "-3 * i", self._leaf(int, scope, -1)]
                )
            linear = ["i", "i", f"i + {shift}", f"i - {shift}", "-1 - i", "2 * i + 1", "i // 2"]
            return self.chance.choice(
                [*linear, "i ^ 1", f"(i + {shift}) % 19", f"max(i - {shift}, 0)"]
            )
        if depth < 0 or self.odds(0.15):
            return str(self.chance.randint(-3, 2))
        if self.odds(0.3):
            return self.small(scope, 3, depth - 1)
        value = self.of_type(int, scope, depth - 1)
        forms = [
            f"{value} % {length}",
            f"{value} % -{length}",
            f"min(max({value}, 0), {length} - 1)",
        ]
        return self.chance.choice(forms)
