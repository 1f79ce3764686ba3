"""Edges are followed again from another root, and the first that fails is reported."""

import marshal
from types import SimpleNamespace

import pytest

from prelit_cache.digest import encode
from prelit_cache.edges import AMBIGUOUS, MISSING, Description, EdgeGraph, follow
from prelit_cache.methods import MethodTable

PROGRAM = """
class Base:
    inherited = 6
class Settings(Base):
    sizes = [10, 20]
SCALE = 2
def make(cell):
    def f(required, first=3, second=4, *, keyword=5, needed):
        return cell
    return f
def helper(): pass
def other(): pass
also = helper
"""
STEPS = [
    (0, "global", "SCALE"),
    (0, "global", "abs"),
    (0, "global", "absent"),
    (0, "cell", "cell"),
    (0, "default", "first"),
    (0, "default", "keyword"),
    (0, "global", "Settings"),
    (7, "member", "inherited"),
    (7, "attribute", "sizes"),
    (9, "item", 1),
    (9, "length", None),
    (0, "global", "helper"),
    (0, "global", "also"),
]


def describe(value, mode):
    return Description(plain_description(value))


def plain_description(value):
    if value is MISSING or value is AMBIGUOUS:
        return ("missing",) if value is MISSING else ("ambiguous",)
    if isinstance(value, int):
        return "constant", value
    return "object", getattr(value, "__name__", "")


def root(change=""):
    namespace = {}
    exec(f"{PROGRAM}\nf = make(1)\n{change}", namespace)
    return namespace["f"]


def recorded():
    graph = EdgeGraph(root(), describe)
    for parent, step, key in STEPS:
        graph.extend(parent, step, key, "", follow(graph.values[parent], step, key))
    return graph


def replay(edges, function, *tables):
    graph = EdgeGraph(function, describe)
    return graph, graph.replay(marshal.loads(encode(edges)), tables, lambda cls: cls.__mro__)


def test_each_step_finds_what_python_would():
    values = recorded().values
    assert values[1:7] + values[8:12] == [2, abs, MISSING, 1, 3, 5, 6, [10, 20], 20, 2]


@pytest.mark.parametrize(
    ("step", "key"),
    [
        ("default", "required"),
        ("default", "needed"),
        ("default", "absent"),
        ("cell", "absent"),
        ("global", "cell"),
        ("attribute", "absent"),
        ("item", 0),
        ("length", None),
        ("named", "math:absent"),
    ],
)
def test_finding_nothing_is_an_answer(step, key):
    assert follow(root("cell = 'a global that the cell hides'"), step, key) is MISSING


def test_call_is_a_root_for_its_function_and_arguments():
    call = SimpleNamespace(function=abs, values=[7, 8])
    assert (follow(call, "function", None), follow(call, "argument", 1)) == (abs, 8)


def test_changes_that_no_edge_saw_leave_all_edges_holding():
    function = root("unused = 1; Settings.sizes[0] = 0; f.__defaults__ = (3, 0)")
    graph, failed = replay(recorded().stored(), function)
    assert failed is None
    assert graph.resolve(12) is function.__globals__["helper"]


@pytest.mark.parametrize(
    ("change", "number"),
    [
        ("SCALE = 3", 1),
        ("del SCALE", 1),
        ("abs = other", 2),
        ("absent = 0", 3),
        ("f = make(2)", 4),
        ("del f.__closure__[0].cell_contents", 4),
        ("f.__defaults__ = (4,)", 5),
        ("f.__kwdefaults__ = None", 6),
        ("Settings.inherited = 7", 8),
        ("Settings.sizes[1] = 21", 10),
        ("Settings.sizes.append(30)", 11),
        ("def helper(): pass", 13),
    ],
)
def test_replay_stops_at_the_edge_that_changed(change, number):
    earlier = recorded()
    graph, failed = replay(earlier.stored(), root(change))
    assert failed == earlier.edges[number]
    assert len(graph.edges) == number + 1


def test_method_edge_fails_only_when_its_own_dispatch_changes():
    edges = [(0, "method", ("builtins:abs", "builtins:bool"), "", ("missing",))]
    table, function = MethodTable("users"), root()
    assert replay(edges, function, table)[1] is None
    table.add(abs, (float,), function)
    table.add(round, (bool,), function)
    assert replay(edges, function, table)[1] is None
    table.add(abs, (int,), function)
    graph, failed = replay(edges, function, table)
    assert (failed, graph.values[-1]) == (edges[0], function)
    table.add(abs, (int,), describe)
    assert replay(edges, function, table)[0].values[-1] is AMBIGUOUS
