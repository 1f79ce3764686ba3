"""Every look-up and dispatch of a compile is an edge, and nothing else is."""

import operator
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from prelit_abi.describe import describe, lineage
from prelit_cache.edges import EdgeGraph
from prelit_cache.methods import MethodTable

X = np.zeros(8, np.float32)
SCALE, UNREACHED = 3, 4
settings = SimpleNamespace(used=1, unused=2)


class Pair(NamedTuple):
    first: float
    second: float


def edges(result, step):
    return {key: description for _, kind, key, _, description in result.graph.edges if kind == step}


def first_failure(result, tables=()):
    graph = EdgeGraph(result.graph.values[0], describe)
    failed = graph.replay(result.graph.stored(), tables, lineage)
    return failed and failed[1:3]


def scaled(value, offset=5):
    return SCALE * value + offset


def test_a_helpers_globals_and_defaults(compiled, monkeypatch):
    def kernel(x):
        x[0] = scaled(x[0]) if SCALE else UNREACHED

    result = compiled(kernel, X)
    assert set(edges(result, "global")) == {"scaled", "SCALE"}
    assert edges(result, "default") == {"offset": ("constant", "int", 5)}
    monkeypatch.setitem(globals(), "UNREACHED", 0)
    assert first_failure(result) is None
    monkeypatch.setitem(globals(), "SCALE", 3.0)
    assert first_failure(result) == ("global", "SCALE")


def test_a_float_in_a_cell_is_data_and_an_int_is_a_constant(compiled):
    rate, count = 0.5, 2

    def kernel(x):
        x[count] = rate

    result = compiled(kernel, X)
    assert edges(result, "cell") == {"rate": ("number", "float"), "count": ("constant", "int", 2)}
    rate = 0.25
    assert first_failure(result) is None
    count = 3
    assert first_failure(result) == ("cell", "count")


def test_only_the_attributes_that_were_read(compiled, monkeypatch):
    def kernel(x):
        x[0] = settings.used

    result = compiled(kernel, X)
    monkeypatch.setattr(settings, "unused", 0)
    assert first_failure(result) is None
    monkeypatch.setattr(settings, "used", 0)
    assert first_failure(result) == ("attribute", "used")


def test_a_built_in_that_a_global_comes_to_shadow(compiled, monkeypatch):
    def kernel(x):
        x[0] = abs(x[0])

    result = compiled(kernel, X)
    assert first_failure(result) is None
    monkeypatch.setitem(globals(), "abs", scaled)
    assert first_failure(result) == ("global", "abs")


def test_a_look_up_that_found_nothing(compiled, monkeypatch):
    def kernel(x):
        x[0] = 1 if Pair(1, 2) else 2

    result = compiled(kernel, X)
    assert edges(result, "member")["__bool__"] == ("missing",)
    monkeypatch.setattr(Pair, "__bool__", lambda self: False, raising=False)
    assert first_failure(result) == ("member", "__bool__")


def test_a_dispatch_fails_only_for_a_method_that_would_have_matched(compiled):
    def kernel(x):
        x[0] = x[0] * 2

    result, table = compiled(kernel, X), MethodTable("user")
    table.add(operator.mul, (np.float64, object), scaled)
    assert first_failure(result, [table]) is None
    table.add(operator.mul, (np.floating, np.integer), scaled)
    key = "operator:mul", "numpy:float32", "builtins:int"
    assert first_failure(result, [table]) == ("method", key)
    assert edges(compiled(kernel, X, tables=[table]), "method")[key][0] == "function"
