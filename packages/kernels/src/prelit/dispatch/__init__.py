"""Dispatch: the way from a call that no plan serves to running code, and to a plan for the next.

`call` checks the arguments, and `keys` makes the compile job. `lookup` finds its code, or has
`compile` make it and `explain` say why. `launch` then runs it with a plan that `guards` builds.
"""

from __future__ import annotations

from types import FunctionType
from typing import Any

from prelit.runtime import PLANS_KEPT, PlanHolder
from prelit_abi.language import Wrapper
from prelit_cache.edges import Edge


class Dispatcher(PlanHolder, Wrapper):
    """A Python function with its compile options, and what its earlier launches have left."""

    # Not in `__dict__`, which `functools.wraps` copies from one kernel over another's.
    __slots__ = ("_boundscheck", "_fastmath", "_function", "_last_edges", "_typed")

    sequential: bool

    def __init__(self, function: FunctionType, fastmath: bool, boundscheck: bool) -> None:
        super().__init__()
        self._function = function
        self._fastmath = bool(fastmath)
        self._boundscheck = bool(boundscheck)
        self._typed: tuple[object, ...] = ()
        #: Those of the code that was last looked up, to tell which captured numbers change.
        self._last_edges: tuple[Edge, ...] = ()

    @property
    def function(self) -> Any:
        """The plain Python function that was decorated. It cannot be replaced."""
        return self._function

    @property
    def fastmath(self) -> bool:
        """Whether float operations may be fused, reordered and approximated."""
        return self._fastmath

    @property
    def boundscheck(self) -> bool:
        """Whether indices are checked."""
        return self._boundscheck

    def _keep_typed(self, instance: object) -> None:
        """Keep a compile's typed functions alive, for other signatures and back-ends to share."""
        self._typed = (instance, *self._typed[: PLANS_KEPT - 1])

    def _forget_typed(self) -> None:
        self._typed = ()
