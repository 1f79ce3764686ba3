"""Answer each name on standard input with one time.

This runs on the other commit's prelit too, so it uses only prelit's public names.
"""

import sys
import time
import timeit
from collections import namedtuple
from functools import partial

import numpy as np

import prelit
from benchmarks.throughput.suite import with_prelit
from benchmarks.throughput.suite.problems import SUITE, agrees

# Long enough for one side's idle threads to stop spinning before the other side is timed.
PAUSE_SECONDS = 0.02
LAUNCHES = 20_000
Point = namedtuple("Point", "x y")


def launches():
    x, point = np.zeros(64, np.float32), Point(1.0, 2.0)
    saxpy, product = prelit.kernel(with_prelit.saxpy), prelit.function(lambda p: p.x * p.y)
    add = prelit.function(lambda a, b: a + b)
    return {
        "launch of saxpy": lambda: saxpy(x, 2.0, x, ndrange=64),
        "call on ints": lambda: add(1, 2),
        "call on a named tuple": lambda: product(point),
    }


def time_kernel(run):
    time.sleep(PAUSE_SECONDS)
    run()  # wakes the threads
    return min(timeit.repeat(run, number=1, repeat=3))


def time_launch(run):
    return min(timeit.repeat(run, number=LAUNCHES, repeat=3)) / LAUNCHES


def prepare(name):
    if name not in SUITE:
        return partial(time_launch, launches()[name])
    kernel, make, real = SUITE[name]
    problem = make(real)
    run = with_prelit.bind(kernel, problem.arguments)
    run()
    if not agrees(problem):
        sys.exit(f"{name} and NumPy disagree")
    return partial(time_kernel, run)


def serve():
    last, measure = None, None
    for line in sys.stdin:
        if line != last:
            last, measure = line, prepare(line.strip())
        print(measure(), flush=True)


if __name__ == "__main__":
    serve()
