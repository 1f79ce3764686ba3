"""Generated loops over views of one piece of memory store and raise what plain Python does."""

import random

import numpy as np
import pytest

import prelit
from prelit_cpu import CPUBackend, runnable_machines
from prelit_test_support.kernel_text import define, numbered
from prelit_test_support.sweeps import SEED

HEADS = (
    "for i in range(start, stop):",
    "for i in range(stop - 1, start - 1, -1):",
    "for i in range(stop):",
    "while i < stop:",
)
INDICES = "i", "i", "i", "i - 1", "i + 1", "stop - 1 - i", "2", "start", "int(np.int16(i))", "best"


def loop_text(chance):
    def element():
        return f"{chance.choice('abc')}[{chance.choice(INDICES)}]"

    def statement():
        own = chance.choice("abc")
        return chance.choice(
            [
                f"{element()} = {element()} + {element()}",
                f"{element()} += {element()}",
                f"{own}[i] = {own}[i {chance.choice('+-')} 1] - {element()}",
                f"{own}[1] += {element()}",
                f"if {element()} > 40: {element()} = {element()}",
                f"if (value := {element()}) < least: least = value",
                f"if {own}[i] > {own}[best]: best = i",
                f"count += {element()} > 30",
            ]
        )

    head = chance.choice(HEADS)
    body = [statement() for _ in range(chance.choice([1, 1, 2, 3]))]
    body += ["i += 1"] * head.startswith("while")
    lines = ["i, best, count, least = start, 0, 0, a[0]", head, *(f"    {x}" for x in body)]
    lines.append("return i, best, int(count), float(least)")
    return "def main(a, b, c, start, stop):\n" + "".join(f"    {x}\n" for x in lines)


def outcome(function, dtype, views, bounds, **keywords):
    memory = np.random.default_rng(0).integers(1, 99, 400).astype(dtype)
    try:
        with np.errstate(all="ignore"):
            result = function(*(memory[view][:70] for view in views), *bounds, **keywords)
    except IndexError:
        result = IndexError
    return result, memory.tobytes()


@pytest.mark.sweep(one_in=40)
@pytest.mark.parametrize("number", range(800))
def test_a_loop_runs_as_in_python(number):
    chance = random.Random(f"{SEED}:{number}")
    text = loop_text(chance)
    print(numbered(text))
    plain, dtype = define(text)["main"], chance.choice([np.int32, np.float32, np.float64])
    compiled, backend = prelit.function(plain), CPUBackend(chance.choice(runnable_machines()[:2]))
    steps = chance.choices([1, 1, 1, 1, 2, -1], k=3)
    for _ in range(30):
        gaps = chance.choices([0, 1, -1, 2, 15, -16, 80, -80], k=3)
        views = [slice(150 + gap, None, step) for gap, step in zip(gaps, steps, strict=True)]
        case = dtype, views, (chance.choice([0, 1, 3, -5]), chance.choice([0, 9, 40, 69, 70, 75]))
        assert outcome(compiled, *case, backend=backend) == outcome(plain, *case), case
