"""Random programs on strings and on linked instances, against plain Python.

Aliases and cycles arise by chance, which tries the counting of references and the passes.
"""

import random
from dataclasses import dataclass
from typing import Any

import pytest

from prelit_test_support.kernel_text import define, indent

from .as_python import check


@dataclass(eq=False)
class Cell:
    number: int
    text: str
    link: Any = None


NUMBERS = ["n", "3", "-1", "{cell}.number", "len({text})", "{text}.find({text})"]
NUMBERS += ["({text} < {text})", "({cell} is {cell})", "({number} + {number}) % 7"]
TEXTS = ["s", "t", "'é'", "''", "{cell}.text", "({text} + {text})[:40]", "{text}[{number}:]"]
TEXTS += ["{text}[::-1]", "str({number} + 0)", "{text}.upper()", "{text}.replace('a', {text}, 2)"]
CELLS = ["a", "b", "c", "({cell}.link or {cell})", "Cell({number} + 0, {text})"]
STATEMENTS = [
    *("s = {text}", "t += {text}[:3]", "a = {cell}", "b = {cell}", "a, c = c, {cell}"),
    *("{cell}.number += {number}", "{cell}.text = {text}", "{cell}.text += {text}[:2]"),
    *("{cell}.link = {cell}", "{cell}.link = {cell}", "{cell}.link = {cell}.link"),
]
RISKS = ["s = {text}[{number}]", "b = Cell(int({text}[:5]), t)", "c.number = {cell}.link.number"]


def expand(chance, template, depth=0):
    head, _, rest = template.partition("{")
    if not rest:
        return template
    kind, _, tail = rest.partition("}")
    choices = {"number": NUMBERS, "text": TEXTS, "cell": CELLS}[kind]
    chosen = chance.choice(choices if depth < 2 else choices[:3])
    return head + expand(chance, chosen, depth + 1) + expand(chance, tail, depth)


def statements(chance, count, depth=0):
    lines = []
    for _ in range(count):
        kind = chance.randrange(10) if depth < 2 else None
        if kind == 0:
            lines += ["for _ in range(n):", *indent(statements(chance, 3, depth + 1))]
        elif kind == 1:
            lines += [expand(chance, "if {number}:"), *indent(statements(chance, 2, depth + 1))]
        elif kind == 2:
            body = [expand(chance, chance.choice(RISKS)), *statements(chance, 1, depth + 1)]
            lines += ["try:", *indent(body), "except Exception:", "    t += '!'"]
        else:
            lines.append(expand(chance, chance.choice(STATEMENTS)))
    return lines


@pytest.mark.parametrize("seed", range(8))
def test_a_generated_program(seed):
    body = [
        "t, a, b = 'ba', Cell(0, s), Cell(n, '7')",
        "c = Cell(1, 'x', a)",
        *statements(random.Random(seed), 10),
        "cells = a, b, c, a.link or a, b.link or b, c.link or c",
        "return s, t, [(x.number, x.text, x is a, x.link is b) for x in cells]",
    ]
    text = "\n".join(["def program(s, n):", *indent(body)])
    print(text)
    check(define(text, Cell=Cell)["program"], ("banana", 3), ("12", 1), ("", 0))
