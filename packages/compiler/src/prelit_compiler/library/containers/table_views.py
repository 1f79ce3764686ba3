"""Loops over dicts and sets, and the views that `keys`, `values` and `items` give."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

from prelit_compiler.frontend import iteration
from prelit_compiler.frontend.exits import branch
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.messages import require_within_limits
from prelit_compiler.frontend.tables import method, routine
from prelit_compiler.ir import opcodes as op
from prelit_compiler.library.containers import hash_tables, sequence_routines
from prelit_compiler.library.containers.common import method_of, routine_of
from prelit_compiler.library.containers.equality import are_equal
from prelit_compiler.library.containers.hash_tables import KEY, VALUE, find
from prelit_compiler.library.containers.item_types import type_of
from prelit_compiler.library.memory.items import get_field
from prelit_compiler.types.heap import Dict, Set, Table
from prelit_compiler.types.values import Typed, compound, literal, weak_int


class DictView:
    """Its member is the dict. Under `reversed`, a second member marks that it runs backwards."""

    method_name: str


class Keys(DictView):
    python_class: type = type({}.keys())
    method_name = "keys"


class Values(DictView):
    python_class: type = type({}.values())
    method_name = "values"


class Pairs(DictView):
    python_class: type = type({}.items())
    method_name = "items"


def _view(cls: type, frame: Frame, table: Typed, /) -> Typed:
    return compound("view", [table], cls)


def _table(iterable: Typed) -> Typed:
    return iterable.members[0] if iterable.kind == "view" else iterable


for _class in (Keys, Values, Pairs):
    method_of(Dict, _class.method_name)(partial(_view, _class))
routine_of(Dict, "clear")(routine_of(Set, "clear")(hash_tables.clear))
routine(operator.contains, Table)(hash_tables.contains)

method(len, DictView)(lambda frame, view, /: frame.apply(len, _table(view)))
method(operator.truth, DictView)(lambda frame, view, /: frame.apply(operator.truth, _table(view)))
method(operator.contains, Keys)(
    lambda frame, view, key, /: frame.apply(hash_tables.contains, _table(view), key)
)
routine(operator.contains, Values)(sequence_routines.contains)


@method(operator.contains, Pairs, tuple)
def _has_pair(frame: Frame, view: Typed, pair: Typed, /) -> Typed:
    return frame.apply(has_entry, _table(view), *iteration.items(frame, pair, 2))


def has_entry(table: Any, key: Any, value: Any) -> Any:
    position = find(table, key)
    return position >= 0 and are_equal(table.entries[position][VALUE], value)


@method(iteration.prepare, DictView)
def _prepare(frame: Frame, view: Typed) -> Typed:
    return literal(()) if type_of(_table(view)).is_empty else view


@method(reversed, Dict)
@method(reversed, DictView)
def _reversed(frame: Frame, iterable: Typed, /) -> Typed:
    if type_of(_table(iterable)).is_empty:
        return frame.apply(reversed, literal(()))
    cls = iterable.type.cls if iterable.kind == "view" else Keys
    return compound("reversed", [compound("view", [_table(iterable), literal(())], cls)])


def _runs_backwards(iterable: Typed) -> bool:
    return iterable.kind == "view" and len(iterable.members) > 1


@method(iteration.start, Table)
@method(iteration.start, DictView)
def _start(frame: Frame, iterable: Typed) -> Typed:
    """The cursor has the last position, how many entries are left, and the count of changes."""
    used, length, changes = (
        get_field(frame, _table(iterable), x) for x in ("used", "length", "changes")
    )
    return compound("tuple", [used if _runs_backwards(iterable) else weak_int(-1), length, changes])


@method(iteration.step, Table)
@method(iteration.step, DictView)
def _step(
    frame: Frame, iterable: Typed, cursor: Typed, on_end: Callable[[], NoReturn]
) -> tuple[Typed, Typed]:
    ir, table, (last, left, changes) = frame.ir, _table(iterable), cursor.members
    is_unchanged = ir.binary(op.EQUAL, get_field(frame, table, "changes").leaf, changes.leaf)
    subject = "Set" if table.type.cls is Set else "dictionary"
    require_within_limits(
        frame, is_unchanged, RuntimeError, f"{subject} changed size during iteration"
    )
    branch(frame, ir.binary(op.EQUAL, left.leaf, 0), on_end, lambda: None)
    step = weak_int(-1 if _runs_backwards(iterable) else 1)
    following = weak_int(ir.binary(op.ADD, last.leaf, step.leaf))
    position = frame.apply(hash_tables.next_alive, table, following, step)
    entry = frame.apply(operator.getitem, get_field(frame, table, "entries"), position).members
    items: dict[type, Typed] = {Values: entry[VALUE], Pairs: compound("tuple", entry[KEY:])}
    left = weak_int(ir.binary(op.SUBTRACT, left.leaf, 1))
    return items.get(iterable.type.cls, entry[KEY]), compound("tuple", [position, left, changes])
