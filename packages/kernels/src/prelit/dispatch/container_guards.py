"""Guards for the lists, dicts, sets and handles among the arguments of a function."""

from __future__ import annotations

from functools import partial
from itertools import combinations
from typing import Any

from prelit.runtime import structs as s
from prelit.runtime.loader import python_function
from prelit.runtime.plans import PlanBuilder
from prelit_abi.describe import survey_container
from prelit_cache.edges import EdgeGraph


def guard_containers(plan: PlanBuilder, graph: EdgeGraph, sources: list[int]) -> None:
    """Each must have items of the same types as now, and be the same object as the same others."""
    numbers = [n for n, edge in enumerate(graph.edges) if edge.target.kind == "container"]
    for first, second in combinations(numbers, 2):
        if graph.edges[first].target == graph.edges[second].target:
            is_same = graph.values[first] is graph.values[second]
            plan.emit(s.EXPECT_ALIAS, sources[first], sources[second], is_same)
            plan.shape.append(is_same)
    for number in numbers:
        expected = survey_container(graph.values[number])
        check, call = plan.address(partial(_fits, expected)), python_function("PyObject_CallOneArg")
        plan.emit(s.EXPECT, plan.emit(s.FETCH, check, call, sources[number]), plan.address(True))
        plan.shape += map(id, expected[1])


def put_handle(plan: PlanBuilder, source: int, handle: Any, position: int) -> None:
    """Its type must be the very same. The launch holds its capsule, which starts with the block."""
    found = plan.call_access(s.FETCH, "PyObject_GetAttr", source, "_handle_type")
    plan.expect_identical(found, handle._handle_type)
    plan.shape.append(id(handle._handle_type))
    capsule = plan.read(plan.call_access(s.FETCH, "PyObject_GetAttr", source, "_handle_capsule"))
    plan.expect_type(capsule, handle._handle_capsule)
    plan.emit(s.PUT_WORD, capsule, position, s.OBJECT_HEADER)


def _fits(expected: object, container: Any) -> bool:
    return survey_container(container) == expected
