"""Guard that the Python code behind a look-up, such as a property, reads no written array."""

from __future__ import annotations

from collections.abc import Sequence
from enum import EnumType
from types import FunctionType, MethodType, ModuleType
from typing import Any

from prelit.dispatch import Dispatcher
from prelit.dispatch.call import Call
from prelit.runtime import structs as s
from prelit.runtime.loader import python_function
from prelit.runtime.plans import PlanBuilder
from prelit_abi import edge_name
from prelit_cache.edges import MISSING, Edge, EdgeGraph, follow

#: For each step, the special methods by which a class may take it over.
_HOOKS = {
    "attribute": ("__getattribute__", "__getattr__"),
    "item": ("__getitem__", "__missing__"),
    "length": ("__len__",),
}


def guard_getters(
    plan: PlanBuilder,
    call: Call,
    graph: EdgeGraph,
    edge: Edge,
    written: Sequence[int],
    sources: Sequence[int],
) -> None:
    """`written` has the edges of the arrays that the kernel writes, and `sources` all values."""
    owner = graph.values[edge.parent]
    if not (getters := _getters(owner, edge.step, edge.key)):
        return
    from prelit.interop.getters import arrays_read, is_apart, refusal

    look_up = edge.step, edge.key, getters
    if not arrays_read(*look_up, owner):
        return
    check = plan.address(MethodType(is_apart, look_up))
    check = plan.emit(s.FETCH, check, python_function("PyMethod_New"), sources[edge.parent])
    for number in written:
        if not is_apart(look_up, owner, graph.values[number]):
            name = edge_name(graph.edges, number, call.names)
            raise refusal(owner, edge.step, edge.key, call.name, name)
        answer = plan.emit(s.FETCH, check, python_function("PyObject_CallOneArg"), sources[number])
        plan.emit(s.EXPECT, answer, plan.address(True))


def _getters(owner: Any, step: str, key: Any) -> list[Any]:
    """The properties, descriptors and special methods in Python that a step runs."""
    cls, hooks = type(owner), _HOOKS[step]
    if cls is ModuleType:
        return [vars(owner).get("__getattr__")]
    found = []
    if step == "attribute":
        if isinstance(owner, Dispatcher | EnumType):
            return []
        member = follow(cls, "member", key)
        if member is MISSING and isinstance(owner, type):
            member = follow(owner, "member", key)
        is_own = not isinstance(owner, type) and key in getattr(owner, "__dict__", ())
        is_descriptor = type(follow(type(member), "member", "__get__")) is FunctionType
        if isinstance(member, property) or (is_descriptor and not is_own):
            found.append(member)
        if is_own or member is not MISSING:
            hooks = ("__getattribute__",)  # Python asks `__getattr__` only if it finds nothing
    return found + [x for name in hooks if type(x := follow(cls, "member", name)) is FunctionType]
