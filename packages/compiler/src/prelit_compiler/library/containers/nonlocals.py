"""Read and assign a variable that `syntax.nonlocals` has moved into a list."""

from __future__ import annotations

import operator
from typing import Any

from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.messages import require
from prelit_compiler.frontend.tables import method, routine
from prelit_compiler.syntax.nonlocals import Content
from prelit_compiler.types.heap import List
from prelit_compiler.types.values import Typed, weak_int


def _require_bound(frame: Frame, holder: Typed, content: Typed) -> None:
    problem = f"`{content.object.name}` is read before it is given a value"
    require(frame, frame.apply(operator.truth, holder).leaf, UnboundLocalError, problem)


@method(operator.getitem, List, Content)
def _read(frame: Frame, holder: Typed, content: Typed, /) -> Typed:
    _require_bound(frame, holder, content)
    return frame.apply(operator.getitem, holder, weak_int(0))


@method(operator.delitem, List, Content)
def _delete(frame: Frame, holder: Typed, content: Typed, /) -> Typed:
    _require_bound(frame, holder, content)
    return frame.apply(list.clear, holder)


@routine(operator.setitem, List, Content)
def _assign(holder: Any, _: Content, value: Any) -> None:
    holder.clear()
    holder.append(value)
