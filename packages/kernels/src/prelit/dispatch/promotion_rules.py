"""The promotion rules of NumPy's that compiled code rests on, as the key of its last edge.

The key is (release, questions, digest of the answers). The release that answered is taken at its
word, so a warm start does not import this. Any other is asked the same questions, and the code
serves it if the answers are the same.
"""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from prelit_cache.digest import digest

if TYPE_CHECKING:
    from prelit_compiler.frontend.instances import Instance, Promotion

Rules = tuple[str, tuple["Promotion", ...], str]

_PYTHON_CLASSES = {"int": int, "float": float, "complex": complex}


def rules_of(launch: Instance, release: str) -> Rules:
    """Gather what the inference of a launch, and of all that it calls, asked NumPy."""
    from prelit_compiler.frontend.instances import Instance

    reached, pending = {launch}, [launch]
    while pending:
        callees = {each for each in pending.pop().dependencies if isinstance(each, Instance)}
        pending += callees - reached
        reached |= callees
    questions = tuple(sorted({question for each in reached for question in each.promotions}))
    return release, questions, answers_to(questions)


def answers_to(questions: tuple[Promotion, ...]) -> str:
    return digest((_common_types(), [_loop_types(*question) for question in questions]))


def _loop_types(name: str, *operands: str) -> list[str] | None:
    """The types in which a ufunc computes. NumPy takes Python's classes only beside a dtype."""
    if name == "linalg.eigvals":  # the one question that is not about a ufunc
        return [np.linalg.eigvals(np.empty((0, 0), operands[0])).dtype.str]
    given: list[Any] = [_PYTHON_CLASSES.get(each) or np.dtype(each) for each in operands]
    if all(each in _PYTHON_CLASSES for each in operands):
        given = list(map(np.dtype, given))
    try:
        ufunc = getattr(np, name)
        return [each.str for each in ufunc.resolve_dtypes((*given, *[None] * ufunc.nout))]
    except (AttributeError, TypeError):
        return None


@cache
def _common_types() -> str:
    """The type in which each pair of numbers meets, which nearly every kernel asks."""
    numbers: list[Any] = [*map(np.dtype, "?bhiqBHIQefdFD"), False, 0, 0.0, 0j]
    return " ".join(np.result_type(first, second).str for first in numbers for second in numbers)
