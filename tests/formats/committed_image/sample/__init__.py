"""Kernels that between them use all that stored code and its host must agree on."""

import contextlib
import enum
import io
import math
import operator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

import prelit

WEIGHTS = np.array([1.0, 10.0, 100.0])
PAIR = np.dtype([("count", np.int16), ("mass", np.float64)])


class Mode(enum.Enum):
    KEEP = 1
    NEGATE = 2


class Span(NamedTuple):
    low: int
    high: int


@dataclass(frozen=True)
class Point:
    x: float
    y: float = 0.0

    @property
    def length(self):
        return math.sqrt(self.x**2 + self.y**2)


@prelit.overload(operator.add, Point, Point)
def add_points(first, second):
    return Point(first.x + second.x, first.y + second.y)


@prelit.kernel
def weigh(out, matrix, shift, narrow, power):
    i, j = prelit.global_index()
    out[i, j] = matrix[i, j] ** power * WEIGHTS[j] + shift.imag + narrow


@prelit.kernel
def records(pairs, point, span, mode):
    i = prelit.global_index()
    if span.low <= i < span.high and point != Point(0.0):
        length = (point + Point(1.0)).length
        pairs[i]["mass"] = -length if mode is Mode.NEGATE else length
        pairs[i]["count"] += 1


def make_closure(scale, offset):
    @prelit.kernel
    def closure(a, change):
        i = prelit.global_index()
        a[i] = change(a[i]) * scale + offset

    return closure


@prelit.kernel
def complain(a, index):
    print(f"item {index} of {len(a)}:", a[index])
    if a[index] < 0:
        raise ValueError(f"{a[index]} is negative")


@prelit.kernel
def reverse_groups(a, total):
    tile = prelit.local_array(prelit.workgroup_size(), a.dtype)
    tile[prelit.local_index()] = a[prelit.global_index()]
    prelit.barrier()
    a[prelit.global_index()] = tile[len(tile) - 1 - prelit.local_index()]
    prelit.atomic_add(total, 0, 1)


@prelit.kernel
def churn(a, steps):
    i = prelit.global_index()
    state = i
    for _ in range(steps):
        state = (state * 48271 + 1) % 2147483647
    a[i] = state


@prelit.function
def extent(a):
    return Span(int(a[0]), int(a[-1])), math.atan2(a[0], a[-1])


class TooLong(ValueError):
    pass


def steps(n):
    return 0 if n == 1 else 1 + steps(3 * n + 1 if n % 2 else n // 2)


def all_steps(count, most):
    for n in range(1, count + 1):
        if (found := steps(n)) > most:
            raise TooLong(f"{n} takes {found} steps")
        yield found


@prelit.function
def tabulate(count, most):
    table, filled = np.zeros(count, np.int32), 0
    try:
        for found in all_steps(count, most):
            table[filled] = found * WEIGHTS[0]
            filled += 1
    except TooLong:
        if filled < 3:
            raise
    return table[:filled]


def square(x):
    return x * x


def error_of(launch):
    try:
        launch()
    except (IndexError, ValueError) as error:
        lines = str(error).splitlines()
        return type(error).__name__, lines[0], lines[-1].strip()


@prelit.workload
def results():
    out, matrix = np.zeros((2, 3)), np.arange(6, dtype=np.float32).reshape(3, 2).T
    weigh(out, matrix, 0.5j, np.int8(-2), prelit.Val(2), ndrange=out.shape)
    pairs = np.zeros(3, PAIR)
    records(pairs, Point(2.0, 4.0), Span(1, 2), Mode.NEGATE, ndrange=3)
    changed = np.arange(3.0)
    make_closure(0.5, 7)(changed, square, ndrange=3)
    signs = np.array([4, -3])
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        errors = [error_of(lambda i=i: complain(signs, i, ndrange=1)) for i in range(3)]
    groups, total = np.arange(24, dtype=np.int32), np.zeros(1, np.int64)
    reverse_groups(groups, total, ndrange=24, workgroup=12)
    states = np.zeros(4096, np.int64)
    churn(states, 2000, ndrange=len(states))
    span, angle = extent(np.array([3.0, 0.0, 4.0]))
    return {
        "arrays": out.tolist(),
        "records": pairs.tolist(),
        "closures": changed.tolist(),
        "errors": errors,
        "printing": printed.getvalue(),
        "barriers": (groups.tolist(), total.item()),
        "threads": states.tolist(),
        "function": (repr(span), round(float(angle), 12)),
        "calls": (tabulate(9, 10).tolist(), error_of(lambda: tabulate(9, 1))[:2]),
    }
