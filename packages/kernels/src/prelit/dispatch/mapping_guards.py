"""Make a plan see arrays that may map one file through a single mapping."""

from __future__ import annotations

from collections.abc import Sequence
from types import MethodType
from typing import Any

from prelit.interop.mappings import through_one_mapping
from prelit.runtime import structs as s
from prelit.runtime.loader import python_function
from prelit.runtime.plans import PlanBuilder


def put_through_one_mapping(
    plan: PlanBuilder, arrays: Sequence[Any], starts: Sequence[int], written: Sequence[str | None]
) -> None:
    """Have each launch pass the arrays to Python, and put those that it returns in their place.

    For each array, `starts` says where its PUT_ARRAY is, and `written` has its name if the kernel
    writes it.
    """
    through_one_mapping(written, *arrays)  # to raise its error here
    function = plan.address(MethodType(through_one_mapping, written))
    puts = [plan.words[start + s.SOURCE : start + s.INSTRUCTION_WORDS] for start in starts]
    for source, *_ in puts:  # an instruction passes one argument, so each is bound in turn
        function = plan.emit(s.FETCH, function, python_function("PyMethod_New"), source)
    views = plan.emit(s.FETCH, function, python_function("PyObject_CallNoArgs"))
    plan.expect_type(views, (None,) * len(puts))
    for position, (_, *operands) in enumerate(puts):
        plan.emit(s.PUT_ARRAY, plan.read(plan.item(views, (), position)), *operands)
