"""Probes of what compiled code means: its values, their types, and the classes of its errors.

Add one with each rule that could change. None may depend on the machine or on a library's rounding.
"""

import math
import operator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

import prelit

NAN, INF = math.nan, math.inf
OPERATORS = ("add", "sub", "mul", "truediv", "floordiv", "mod", "lshift", "rshift", "lt")
OPERANDS = {
    "ints": [(7, 0), (-7, 2), (2**62, 2**62), (-(2**63), -1), (1, 64), (2**53 + 1, 1)],
    "uint8 and int": [(np.uint8(200), n) for n in (0, 100, 300, -1)],
    "int8s": [(np.int8(a), np.int8(b)) for a, b in ((100, 100), (-128, -1), (7, 0))],
    "float32 and float": [(np.float32(a), b) for a, b in ((0.1, 0.1), (-1, 0.0), (NAN, INF))],
}
BYTES = np.full(3, 200, np.uint8)


@dataclass(order=True)
class Base:
    x: int


@dataclass(eq=False)
class Derived(Base):
    y: int


class Pair(NamedTuple):
    first: int
    second: float


def accumulate(a):
    total = 0
    for x in a:
        total += x
    return total


def store(a, value):
    a[0] = value
    return a[0]


def merge(flag, a):
    x = a[0] if flag else 100
    return x * 3


def maybe_unbound(flag):
    if flag:
        x = 1
    return x


def checked(x):
    assert x > 0
    return x


def fresh_memory(n):
    total = 0.0
    for k in range(n):
        scratch = prelit.private_array(4, np.float64)
        total += scratch[k] if k else 0.0
        scratch[k + 1] = 5.0
    return total


#: Each function, with the arguments of each call.
FUNCTIONS = {
    "power": (lambda a, b: a**b, [(2, 62), (2, 64), (2, -1), (0, 0)]),
    "negative constant power": (lambda a: a**-1, [(2,), (0,)]),
    "masked product": (lambda s: (s * 6364136223846793005 + 1) & 0xFFFFFFFF, [(2**40 + 1,)]),
    "negation": (lambda a: (-a, abs(a)), [(-(2**63),), (np.int8(-128),)]),
    "int": (lambda x: int(x), [(-2.7,), (NAN,), (INF,), (1e30,), (np.uint64(2**63),)]),
    "cast": (lambda x: np.uint8(x), [(300,), (np.int64(300),), (-1.5,), (NAN,)]),
    "twin class": (lambda x: isinstance(x, np.longlong), [(np.longlong(1),), (np.int64(1),)]),
    "round": (lambda x: (round(x), round(x, 1), math.floor(x)), [(2.5,), (-0.25,), (NAN,)]),
    "factorial": (lambda n: math.factorial(n), [(20,), (21,), (-1,)]),
    "comb": (lambda n, k: math.comb(n, k), [(60, 30), (70, 35)]),
    "domain": (lambda x: (math.sqrt(x), math.log(x)), [(-1.0,), (0.0,)]),
    "extremes": (lambda a, b: (min(a, b), max(a, b), np.maximum(a, b)), [(NAN, 1.0), (1.0, NAN)]),
    "max with an int": (lambda a: max(a[0], 100) * 3, [(BYTES - np.uint8(199),), (BYTES,)]),
    "sum": (lambda a: sum(a), [(BYTES,)]),
    "accumulator": (accumulate, [(BYTES,), (BYTES[:0],), (np.full(3, 0.1, np.float32),)]),
    "store": (store, [(BYTES.copy(), x) for x in (300, -1, np.int64(300), 2.7, NAN)]),
    "merge": (merge, [(True, BYTES), (False, BYTES)]),
    "index": (lambda a, i: a[i], [(np.arange(3), i) for i in (-1, 3, -4)]),
    "slice": (lambda a, i: len(a[i::2]), [(np.arange(5), i) for i in (-2, 9)]),
    "range": (lambda a, b: len(range(0, a, b)), [(7, 2), (-7, -2), (7, 0)]),
    "unbound": (maybe_unbound, [(True,), (False,)]),
    "assert": (checked, [(1,), (0,)]),
    "private memory": (fresh_memory, [(3,)]),
    "inherited comparison": (lambda a: Derived(a, 1) == Derived(a, 2), [(1,)]),
    "records": (lambda a: (Base(a) < Base(2), Pair(a, 2.0) == (1, 2)), [(1,), (2,)]),
}


def count(out):
    out[0] += 1


def count_bins(out):
    out[prelit.global_index() % 3] += 1


def neighbours(out):
    tile = prelit.local_array(8, np.int64)
    if prelit.group_index() == 0:
        tile[prelit.local_index()] = 7
    prelit.barrier()
    prelit.atomic_add(out, 0, tile[7 - prelit.local_index()])


def positions(out):
    prelit.atomic_max(out, 0, prelit.group_index())
    prelit.atomic_max(out, 1, prelit.local_index())
    prelit.atomic_max(out, 2, prelit.workgroup_size())


def launched(function):
    out = np.zeros(3, np.int64)
    prelit.kernel(function)(out, ndrange=60, workgroup=8)
    return out.tolist()


def applying(function):
    return lambda a, b: function(a, b)


def outcome(function, *arguments):
    try:
        return repr(function(*arguments))
    except prelit.CompileError:
        raise
    except Exception as error:
        return type(error).__name__


def outcomes():
    """A probe that does not compile has no item, as no image can hold its code."""
    probes = {name: (prelit.function(x), calls) for name, (x, calls) in FUNCTIONS.items()}
    for name in OPERATORS:
        function = prelit.function(applying(getattr(operator, name)))
        probes |= {f"{name} of {kind}": (function, calls) for kind, calls in OPERANDS.items()}
    for function in count, count_bins, neighbours, positions:
        probes[function.__name__] = launched, [(function,)]
    cancel = prelit.function(fastmath=True)(lambda x: x - (x + 1.0))
    probes["fastmath"] = cancel, [(NAN,)]
    items = {}
    for name, (function, calls) in probes.items():
        try:
            items[f"meaning of {name}"] = [outcome(function, *each) for each in calls]
        except prelit.CompileError:
            continue
    return items
