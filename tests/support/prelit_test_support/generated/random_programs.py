"""Random sequential programs: functions that call each other, allocate, fail and catch.

Every function takes the same parameters, so any may call any other, or itself. `log[0]` counts the
calls and ends the recursion. `log[1]` is a hash of what has happened so far, in order.

A variable's first letter gives its type. Ints are Python's and stay small, so that no answer
depends on overflow.
"""

import random
from dataclasses import dataclass, replace

from prelit_test_support.kernel_text import indent

INT, ARRAY, OPTIONAL, PAIR, ROWS, TABLE, TEXT, BOX, ERROR = "naoprtsbe"
_VARIABLES = {
    INT: ("n", "n1", "n2"),
    ARRAY: ("a", "a1", "a2"),
    OPTIONAL: ("o", "o1"),  # None or an array
    PAIR: ("p",),  # an array and an int
    ROWS: ("r",),  # a list of arrays
    TABLE: ("t",),  # a dict from ints to arrays
    TEXT: ("s",),
    BOX: ("b", "b1"),  # a record that changes, with an array and None or another box
    ERROR: ("e",),  # None or an exception
}
_FIRST_VALUES = {
    PAIR: "p = a1, n",
    ROWS: "r = [a]",
    TABLE: "t = {}",
    TEXT: "s = 'xy'",
    BOX: "b = b1 = Box(a, None)",
    ERROR: "e = None if n % 2 else Other(n)",
}
_RAISED = "Refused({})", "Other", "Other({})", "ValueError({})", "KeyError({})"
_CAUGHT = (
    *("IndexError", "LookupError", "Refused", "ValueError", "Exception", "Exception"),
    *("(Other, ZeroDivisionError)", "(TypeError, AttributeError, IndexError)", "StopIteration"),
)
_PRELUDE = """\
from dataclasses import dataclass

@dataclass
class Box:
    values: object
    inner: object

class Refused(ValueError):
    pass

class Other(Exception):
    pass

def note(log, value):
    log[1] = (int(log[1]) * 31 + value) % 1000003
    return value

def count_up(size, first):
    made = np.empty(size, np.int64)
    for k in range(size):
        made[k] = first + k
    return made

def general(log, n, a, a1, o):
    "The same values, in types that have no constants and allow any stride and None."
    one = len(log) - 1
    if not one:
        o = a[::one] if n else None
    return log, n * one, a[::one], a1[::one], o

def total(values):
    return sum(int(x) % 101 for x in values) % 101  # the plain sum may pass 64 bits
"""


@dataclass(frozen=True)
class Place:
    depth: int = 3
    in_loop: bool = False
    in_handler: bool = False
    in_finally: bool = False
    may_yield: bool = True


class Program:
    """`text` defines `main(log, n, a, a1, o)`, where `log` is two zeros."""

    def __init__(self, seed):
        self.chance = chance = random.Random(seed)
        self.kinds = [
            INT,
            ARRAY,
            OPTIONAL,
            *chance.sample(list(_FIRST_VALUES), chance.randrange(3)),
        ]
        #: The type that each function returns, and that each generator yields.
        results = [kind for kind in self.kinds if kind != ERROR]
        self.functions = {f"f{n}": chance.choice(results) for n in range(chance.randint(2, 4))}
        self.generators = {f"g{n}": chance.choice((INT, ARRAY)) for n in range(chance.randrange(3))}
        self.is_recursive = chance.random() < 0.5
        lines = _PRELUDE.splitlines()
        names = [*self.functions, *self.generators]
        for position, name in enumerate(names):
            callees = names if self.is_recursive else names[position + 1 :]
            lines += ["", *_Function(self, name, callees).lines()]
        self.text = "\n".join([*lines, "", "main = f0", ""])


class _Function:
    def __init__(self, program, name, callees):
        self.program, self.name, self.chance = program, name, program.chance
        self.functions = [each for each in callees if each in program.functions]
        self.generators = [each for each in callees if each in program.generators]
        self.result, self.item = program.functions.get(name), program.generators.get(name)
        self.budget = self.chance.choice((6, 10) if name == "f0" else (2, 6, 10, 14))
        self.names = 0

    def lines(self):
        body = ["n1, n2, a2, o1 = n + 1, 2, a, None"]
        body += [_FIRST_VALUES[kind] for kind in self.program.kinds if kind in _FIRST_VALUES]
        leave = f"return {self.variable(self.result)}" if self.result else "return"
        body += ["log[0] += 1", "if log[0] > 40:", f"    {leave}"]
        if self.item:
            body += self.yield_(Place())
        if self.name == "f0":
            body += ["try:", *indent(self.assign_call(Place())), "except LookupError:", "    pass"]
        while self.budget > 0:
            body += self.statement(Place())
        body += self.return_(Place())
        return [f"def {self.name}(log, n, a, a1, o):", *indent(body)]

    def odds(self, share):
        return self.chance.random() < share

    def fresh(self, stem):
        self.names += 1
        return f"{stem}{self.names}"

    # Expressions

    def variable(self, kind):
        return self.chance.choice(_VARIABLES[kind])

    def fill(self, forms, depth=2):
        """Choose a form whose types are in use. `{a}` is any array, and `{A}` a variable."""
        unused = [kind for kind in _VARIABLES if kind not in self.program.kinds]
        usable = [x for x in forms if not any(f"{{{kind}}}" in x.lower() for kind in unused)]
        return self.chance.choice(usable).format_map(_Holes(self, depth))

    def value(self, kind, depth=2):
        if depth <= 0 or self.odds(0.25):
            is_literal = kind == INT and self.odds(0.4)
            return str(self.chance.randint(-1, 4)) if is_literal else self.variable(kind)
        callees = [x for x in self.functions if self.program.functions[x] == kind]
        if callees and self.odds(0.3):
            return self.call(callees, depth - 1)
        if self.odds(0.1):
            return self.fill([f"({{{kind}}} if {{c}} else {{{kind}}})"], depth - 1)
        sources = [x for x in self.generators if self.program.generators[x] == kind]
        if sources and self.odds(0.15):
            default = f", {self.variable(kind)}" if self.odds(0.7) else ""
            return f"next({self.call(sources, 0)}{default})"
        return self.fill(_EXPRESSIONS[kind], depth - 1)

    def call(self, names, depth=1):
        callee = self.chance.choice(names)
        if callee in self.functions and self.odds(0.15):
            results = self.program.functions
            other = self.chance.choice([x for x in names if results.get(x) == results[callee]])
            callee = f"({callee} if {self.fill(_CONDITIONS, 0)} else {other})"
        forms = ["(log, {n}, {a}, {A}, {O})", "(log, {N}, {A}, o={o}, a1={A})"]
        if self.program.is_recursive:  # it would be compiled for every mixture of types
            forms = ["(*general(log, {n}, {a}, {A}, {O}))"]
        return callee + self.fill(forms, depth)

    # Statements

    def block(self, place, **changes):
        place = replace(place, depth=place.depth - 1, **changes)
        lines = self.statement(place)
        while self.budget > 0 and self.odds(0.5):
            lines += self.statement(place)
        return indent(lines)

    def statement(self, place):
        self.budget -= 1
        choices = [self.assign] * 4 + [self.simple] * 5 + [self.leave] * 2
        if self.functions:
            choices += [self.assign_call] * 4
        if self.item and place.may_yield:
            choices += [self.yield_] * 3
        if place.depth > 0 and self.budget > 0:
            choices += [self.branch, self.for_loop, self.try_] * 3 + [self.while_loop, self.nested]
        return self.chance.choice(choices)(place)

    def assign(self, place):
        kind = self.chance.choice([ARRAY, *self.program.kinds])
        return [f"{self.variable(kind)} = {self.value(kind)}"]

    def assign_call(self, place):
        callee = self.chance.choice(self.functions)
        return [f"{self.variable(self.program.functions[callee])} = {self.call([callee])}"]

    def simple(self, place):
        return [self.fill(_STATEMENTS, 1)]

    def yield_(self, place):
        sources = [x for x in self.generators if self.program.generators[x] == self.item]
        if sources and self.odds(0.2):
            return [f"yield from {self.call(sources)}"]
        return [f"yield {self.value(self.item)}"]

    def return_(self, place):
        return [f"return {self.value(self.result)}" if self.result else "return"]

    def leave(self, place):
        ways = [["raise " + self.chance.choice(_RAISED).format(self.value(INT, 1))]]
        ways += [["raise"]] * place.in_handler + [["raise e"]] * (ERROR in self.program.kinds)
        if not place.in_finally:  # Python warns of these there
            ways += [self.return_(place), *[["break"], ["continue"]] * 2 * place.in_loop]
        lines = self.chance.choice(ways)
        if place.depth < 3 and self.odds(0.25):
            return lines
        return [f"if {self.fill(_CONDITIONS, 1)}:", *indent(lines)]

    def otherwise(self, place, share):
        return ["else:", *self.block(place)] if self.odds(share) else []

    def branch(self, place):
        head = f"if {self.fill(_CONDITIONS, 1)}:"
        return [head, *self.block(place), *self.otherwise(place, 0.5)]

    def for_loop(self, place):
        before, head = [], self.fill(_LOOPS, 1)
        if self.generators and self.odds(0.6):
            name = self.chance.choice(self.generators)
            source, item = self.call([name]), self.variable(self.program.generators[name])
            if self.odds(0.4):
                held = self.fresh("held")
                before, source = [f"{held} = {source}", f"{item} = next({held}, {item})"], held
            head = f"{item} in {source}"
        body = self.block(place, in_loop=True)
        return [*before, f"for {head}:", *body, *self.otherwise(place, 0.3)]

    def while_loop(self, place):
        counter = self.fresh("k")
        head = [f"{counter} = 0", f"while {counter} < 3 and {self.fill(_CONDITIONS, 1)}:"]
        body = [f"    {counter} += 1", *self.block(place, in_loop=True)]
        return [*head, *body, *self.otherwise(place, 0.3)]

    def nested(self, place):
        """A function that reads the variables around it, and calls itself."""
        name, kind = self.fresh("inner"), self.chance.choice((INT, ARRAY))
        test, last = self.fill(_CONDITIONS, 0), self.fill(_EXPRESSIONS[kind], 0)
        result = f"{name}(depth - 1) if depth and {test} else {last}"
        return [f"def {name}(depth):", f"    return {result}", f"{self.variable(kind)} = {name}(2)"]

    def try_(self, place):
        has_finally = self.odds(0.4)
        inner = replace(place, may_yield=place.may_yield and not has_finally)
        lines = ["try:", *self.block(inner)]
        handlers = self.chance.randint(not has_finally, 2)
        for _ in range(handlers):
            name = self.fresh("error") if self.odds(0.3) else None
            lines += [f"except {self.chance.choice(_CAUGHT)}{f' as {name}' if name else ''}:"]
            lines += self.block(inner, in_handler=True)
            if name and ERROR in self.program.kinds:
                lines += [f"    e = {name}"]
            if name:
                raised = self.chance.choice((name, f"Other from {name}"))
                lines += [f"    if isinstance({name}, ValueError):", f"        raise {raised}"]
        if handlers:
            lines += self.otherwise(inner, 0.3)
        if has_finally:
            lines += ["finally:", *self.block(inner, in_finally=True, in_handler=False)]
        return lines


class _Holes:
    def __init__(self, function, depth):
        self.function, self.depth = function, depth

    def __getitem__(self, letter):
        if letter == "c":
            return self.function.fill(_CONDITIONS, self.depth - 1)
        if letter == "i":  # an index that is usually in range
            return self.function.fill(["0", "-1", "{N} % 2", "{N} % 3", "{N} % 2", "{N}"])
        if letter.isupper():
            return self.function.variable(letter.lower())
        return self.function.value(letter, self.depth)


_EXPRESSIONS = {
    INT: (
        *("({n} + {n}) % 7", "({n} * {n} - 1) % 5", "(12 // {n})", "note(log, {n})", "len({a})"),
        *("int({a}[{i}])", "total({a})", "(0 if {o} is None else 1)", "{p}[1]", "len({r})"),
        *("len({s})", "{s}.find('y')", "len({t})", "(int(o[0]) if o is not None else 3)"),
    ),
    ARRAY: (
        *("count_up({n} % 4 + 2, {n})", "count_up(3, {n})", "np.full({n} % 3 + 2, {n})"),
        *("np.zeros({N} % 5, int)", "np.ones_like({a})", "{a}.copy()", "{a}.copy()", "{a}[::-1]"),
        *("{a}[{i}:]", "{a}[::2]", "np.full((2, 3), {n})[{i}]", "np.full((3, 2), {n})[:, {i}]"),
        *("(o if o is not None else {a})", "{p}[0]", "{r}[-1]", "{r}[{i}]", "{t}.get({i}, {a})"),
        *("{b}.values", "({a} + {n})", "({a} * {a} % 7)", "np.where({A} > {n}, 1, {n})"),
        *("({a}, {a})[{N} % 2]", "{T}.setdefault({i}, {a})", "max({r}, key=len)"),
    ),
    OPTIONAL: ("None", "{a}", "({a} if {c} else None)", "{t}.get({i})", "{T}.pop({i}, None)"),
    PAIR: ("({a}, {n})",),
    BOX: ("Box({a}, None)", "Box({a}, {b})", "({B}.inner or {B})"),
    ERROR: ("None", "Refused({n})", "Other({a}, {n})"),
    ROWS: (
        *("[{a}, {a}]", "[x.copy() for x in {r}]", "{r}[::-1]", "({r} + {r})[:4]"),
        *("sorted({r}, key=total)", "list({t}.values())"),
    ),
    TABLE: ("{{{n}: {a}}}", "dict(enumerate({r}))", "{t}.copy()", "({t} | {t})"),
    TEXT: ("({s} + {s})[-6:]", "str({n})", "f'{{{N}}}y'", "{s}[::-1]", "{s}.upper()", "'é'"),
}
_CONDITIONS = (
    *("{B} is {b}", "{B}.inner is None", "isinstance({E}, ValueError)"),
    *("{n} < {n}", "{n} % 2", "{n} % 3 == 0", "{O} is None", "len({a}) > 3", "log[0] % 3 == 1"),
    *("({N} > 1 and {n} < 4)", "({N} == 2 or {n} > 2)", "{i} in {t}", "{s} < {s}", "len({r}) > 1"),
)
_STATEMENTS = (
    *("{A}[{i}] = {n}", "{A}[{i}] = {n}", "{A}[{i}] += {n} % 3", "{a}[1:] = {n}", "note(log, {n})"),
    *("note(log, total({A}))", "a, a1 = a1, a", "a, a1, a2 = a2, {a}, a", "o, o1 = o1, o"),
    *("{A}, {N} = {p}", "{R}.append({a})", "{R}[{i}] = {a}", "{A} = {R}.pop()", "{T}[{i}] = {a}"),
    *("del {T}[{i}]", "{R}[0][0] = {n}", "note(log, len({s}))", "assert {c} or {c}"),
    *("{B}.values = {a}", "{B}.inner = None", "{B}.values[{i}] = {n}", "b, b1 = b1, {B}"),
    *("{A}[:2] = {a}[-2:]", "{A} += {n}", "{A} -= {a}[::-1]"),
    "{A}[0], {A}[-1] = {n}, {n}",
)
_LOOPS = (
    *("{N} in range({n} % 4)", "{N} in range(3)", "{A} in {r}[:3]", "{A} in ({a}, {A})"),
    *("{N}, _ in enumerate({a})", "{A} in np.full((2, 3), {n})", "{N}, {A} in list({t}.items())"),
)
