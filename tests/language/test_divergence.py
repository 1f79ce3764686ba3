"""Generated kernels with divergent control flow compute in SIMD lanes what plain Python computes.

All variables hold small Python ints, so the text means the same with no back-end at all.
"""

import random

import numpy as np
import pytest

import prelit
from prelit_test_support.kernel_text import define, indent, numbered

KERNELS = 60
ITEMS = 83
VARIABLES = ("a", "b", "c")


class Writer:
    """Writes one function. `path` hashes the blocks that an item enters, so a wrong turn shows."""

    def __init__(self, chance, helpers, leave):
        self.chance, self.helpers, self.leave = chance, helpers, leave
        self.blocks = 0

    def value(self, depth=2):
        choose = self.chance.choice
        if depth == 0 or self.chance.random() < 0.25:
            return choose([*VARIABLES, *VARIABLES, "i", "k", "n", str(self.chance.randint(0, 9))])
        left, right = self.value(depth - 1), self.value(depth - 1)
        forms = [
            f"({left} {choose('+-*^&')} {right})",
            f"({left} {choose(['//', '%'])} {choose([2, 3, 7, -5])})",
            f"({left} if {self.condition(0)} else {right})",
            f"{choose(['min', 'max'])}({left}, {right})",
            f"int(data[{left} % {ITEMS}])",
        ]
        if self.helpers:
            forms.append(f"{choose(self.helpers)}(data, i, n, {left} % 101, {right} % 101)")
        return choose(forms)

    def condition(self, depth=1):
        choose = self.chance.choice
        if depth and self.chance.random() < 0.3:
            return f"({self.condition(0)} {choose(['and', 'or', 'and not'])} {self.condition(0)})"
        return choose(
            [
                f"{choose(VARIABLES)} % {choose([2, 3, 5])} == 0",
                f"{choose(VARIABLES)} < {self.value(0)}",
                f"20 < {choose(VARIABLES)} <= 70",
                # These leave whole vectors of lanes on one side, or a single lane on the other.
                f"i {choose(['<', '>=', '==', '!='])} {self.chance.randrange(ITEMS)}",
                f"n > {self.chance.randint(0, 4)}",
            ]
        )

    def block(self, depth, in_loop, may_jump=False):
        self.blocks += 1
        lines = [f"path = (31 * path + {self.blocks}) % 1000003"]
        for _ in range(self.chance.randint(1, 2) if depth < 3 else 3):
            lines += self.statement(depth, in_loop)
        if may_jump and self.chance.random() < (0.6 if in_loop else 0.25):
            jumps = [["break"], ["continue"]] * 2 if in_loop else []
            lines += self.chance.choice([*jumps, self.leave(self)])
        return lines

    def statement(self, depth, in_loop):
        if depth == 0 or self.chance.random() < (0.1 if depth == 3 else 0.35):
            return [f"{self.chance.choice(VARIABLES)} = {self.value()} % 101"]
        kind = self.chance.choice(["if", "if", "if", "for", "while"] if depth > 1 else ["if"])
        if kind == "if":
            lines = []
            for keyword in ["if"] + ["elif"] * self.chance.choice([0, 0, 1]):
                lines += [f"{keyword} {self.condition()}:"]
                lines += indent(self.block(depth - 1, in_loop, may_jump=True))
        elif kind == "for":
            start, stop = self.chance.choice(["0", "i % 3"]), f"{self.value(1)} % 6"
            bounds = self.chance.choice(["n", f"{start}, {stop}", f"{stop}, {start}, -2"])
            lines = [f"for k in range({bounds}):", *indent(self.block(depth - 1, True))]
        else:
            fuel = f"fuel{self.blocks}"
            test = self.chance.choice([f"{fuel} > 0", f"{fuel} > 0 and {self.condition()}"])
            lines = [f"{fuel} = {self.value(1)} % 5", f"while {test}:"]
            lines += indent([f"{fuel} -= 1", *self.block(depth - 1, True)])
        if self.chance.random() < 0.3:
            lines += ["else:", *indent(self.block(depth - 1, in_loop, may_jump=kind != "if"))]
        return lines


def write_kernel(seed):
    chance = random.Random(seed)
    lines, helpers = [], []
    for name in ("first", "second")[: chance.randint(0, 2)]:
        writer = Writer(chance, [], lambda writer: [f"return (path + {writer.value(1)}) % 101"])
        body = ["c, k, path = 1, 0, 0", *writer.block(2, False), *writer.leave(writer)]
        lines += [f"def {name}(data, i, n, a, b):", *indent(body)]
        helpers.append(name)
    store = "out[0, i], out[1, i], out[2, i], out[3, i], out[4, i] = a, b, c, k, path"
    writer = Writer(chance, helpers, lambda writer: [store, "return"])
    start = ["i = global_index()", "a, b, c, k, path = int(data[i]), i, n, 0, 0"]
    lines += ["def generated(out, data, n):", *indent([*start, *writer.block(3, False), store])]
    return "\n".join(lines) + "\n"


def run_in_python(text, data, n):
    out = np.full((5, ITEMS), -1)
    function = define(text, global_index=iter(range(ITEMS)).__next__)["generated"]
    for _ in range(ITEMS):
        function(out, data, n)
    return out


def inputs(seed):
    return np.random.RandomState(seed).randint(0, 101, ITEMS)


@pytest.mark.sweep(one_in=8)
@pytest.mark.parametrize("seed", range(KERNELS))
def test_lanes_follow_their_own_paths(seed):
    text, data = write_kernel(seed), inputs(seed)
    kernel = prelit.kernel(define(text)["generated"])
    for n, workgroup in [(3, None), (0, 24), (5, 1)]:
        out = np.full((5, ITEMS), -1)
        kernel(out, data, n, ndrange=ITEMS, workgroup=workgroup, backend="cpu")
        context = f"n={n}, workgroup={workgroup}\n{numbered(text)}"
        np.testing.assert_array_equal(out, run_in_python(text, data, n), context)


def test_the_generated_kernels_diverge():
    texts = [write_kernel(seed) for seed in range(KERNELS)]
    for word in ("elif", "while", "for", "break", "continue", "return\n", "= first("):
        assert sum(word in text for text in texts) >= 5, word
    paths = [run_in_python(text, inputs(seed), 3)[4] for seed, text in enumerate(texts)]
    assert np.median([len(set(each)) for each in paths]) >= 5
