"""A function's syntax tree, its local names, and where each of them is live."""

from __future__ import annotations

import ast
from types import FunctionType
from typing import NamedTuple

from prelit_cache.keys.source import FunctionNode, find_definition, find_own_definition
from prelit_cache.keys.syntax import serialise
from prelit_compiler.syntax.names import (
    Names,
    assigned_names,
    body_of,
    free_names,
    own_nodes,
    parameter_names,
    used_names,
)
from prelit_compiler.syntax.nonlocals import move_to_heap
from prelit_compiler.syntax.private_names import class_around, has_private_names, mangled

#: The name of a function that the compiler writes around users' code.
TEMPLATE = "<template>"

_NO_NAMES: Names = frozenset()


class Source:
    """A live function with its syntax tree, shared by the functions nested in it."""

    def __init__(self, function: FunctionType, built_in: bool) -> None:
        self.function = function
        self.code = function.__code__
        is_own = built_in and str(function.__module__).startswith("prelit_compiler.")
        self.definition = find_own_definition(function) if is_own else find_definition(function)
        self.built_in = built_in
        self.fingerprint, nodes = serialise(self.definition.node)
        self.has_private_names = has_private_names(nodes)
        has_nonlocal = any(type(node) is ast.Nonlocal for node in nodes)
        if self.has_private_names or has_nonlocal:
            copy = mangled(self.definition.node, class_around(self.code))
            self.definition = self.definition._replace(node=copy)
            nodes = serialise(copy)[1]
        self.places = {node: place for place, node in enumerate(nodes)}
        if has_nonlocal:
            move_to_heap(self.definition.node, self.places)
        self._scopes: dict[ast.AST, Scope] = {}

    def scope(self, node: FunctionNode) -> Scope:
        if node not in self._scopes:
            self._scopes[node] = Scope(self, node)
        return self._scopes[node]


class LiveInTry(NamedTuple):
    """The variables that are live at some points of a `try` statement."""

    in_handlers: Names
    before_else: Names
    #: Or without a `finally`, after the statement.
    before_finally: Names
    #: Those that the enclosing statements need if a failure leaves this one.
    for_outer: Names


class Scope:
    """One function. Only live variables meet where paths do, so dead ones never conflict."""

    def __init__(self, source: Source, node: FunctionNode) -> None:
        self.source = source
        self.node = node
        self.name: str = getattr(node, "name", "<lambda>")
        self.body = body_of(node)
        self.parameters = parameter_names(node.args)
        self.locals = assigned_names(self.body).union(self.parameters)
        #: Live after an `if`, a `with` or a loop, at a loop's head, and before a loop's `else`.
        self.live_after: dict[ast.AST, Names] = {}
        self.live_at_head: dict[ast.AST, Names] = {}
        self.live_when_done: dict[ast.AST, Names] = {}
        #: The same as `live_at_head`, without the variables that only closures may read. For a
        #: `with`, those that its own block needs.
        self.read_from_head: dict[ast.AST, Names] = {}
        self.live_in_try: dict[ast.AST, LiveInTry] = {}
        # What the enclosing handlers need, which is live wherever something may fail.
        self._for_handlers = _NO_NAMES
        # A closure reads its variables when it is called, which may be anywhere.
        nodes = list(own_nodes(self.body))
        functions = [each for each in nodes if isinstance(each, FunctionNode)]
        self._captured = _NO_NAMES.union(*map(free_names, functions))
        self.yields = [each for each in nodes if type(each) in (ast.Yield, ast.YieldFrom)]
        #: Whether Python turns a StopIteration that leaves it into a RuntimeError.
        self.is_lazy = bool(self.yields)
        self._recording = True
        self._live_before(self.body, _NO_NAMES, _NO_NAMES, _NO_NAMES)

    def reads(self, name: str) -> int:
        """Count the places in the text that read a name."""
        nodes = (node for statement in self.body for node in ast.walk(statement))
        return sum(getattr(x, "id", None) == name and name in used_names([x]) for x in nodes)

    def may_change(self, name: str, after: ast.AST | None) -> bool:
        """Whether a variable is assigned more than once, or if given a node, further down."""
        nodes = list(own_nodes(self.body))
        writes = [
            x
            for x in nodes
            if isinstance(x, ast.Name | ast.FunctionDef) and name in assigned_names([x])
        ]
        if after is not None:
            return any(x.lineno > getattr(after, "lineno", 0) for x in writes)
        loops = (x for x in nodes if isinstance(x, ast.For | ast.While))
        return len(writes) + (name in self.parameters) > 1 or name in assigned_names(loops)

    def _live_before(self, body: list[ast.stmt], live: Names, leave: Names, repeat: Names) -> Names:
        """`leave` and `repeat` are live where `break` and `continue` go."""
        for node in reversed(body):
            live |= self._for_handlers
            if isinstance(node, ast.If):
                self.live_after[node] = live | self._captured
                arms = [
                    self._live_before(arm, live, leave, repeat) for arm in (node.body, node.orelse)
                ]
                live = used_names([node.test]).union(*arms)
            elif isinstance(node, ast.While | ast.For):
                live = self._live_before_loop(node, live, leave, repeat)
            elif isinstance(node, ast.Try):
                live = self._live_before_try(node, live, leave, repeat)
            elif isinstance(node, ast.With):
                self.live_after[node] = live | self._captured
                self.read_from_head[node] = self._read_first_in(node.body)
                live = used_names(node.items) | self._live_before(node.body, live, leave, repeat)
            elif isinstance(node, ast.Break | ast.Continue):
                live = leave if isinstance(node, ast.Break) else repeat
            elif isinstance(node, ast.Return | ast.Raise):
                live = used_names([node])
            else:
                live = live - _surely_assigned(node) | used_names([node])
        return live | self._for_handlers

    def _read_first_in(self, body: list[ast.stmt]) -> Names:
        """The variables that these statements may read before they assign them."""
        outer, self._for_handlers = self._for_handlers, _NO_NAMES
        names = self._live_before(body, _NO_NAMES, _NO_NAMES, _NO_NAMES)
        self._for_handlers = outer
        return names

    def _live_before_try(self, node: ast.Try, after: Names, leave: Names, repeat: Names) -> Names:
        outer = self._for_handlers
        if node.finalbody:
            after = self._live_before(node.finalbody, after | leave | repeat, leave, repeat)
            self._for_handlers = after
        in_handlers = self._for_handlers.union(
            *(self._live_before(each.body, after, leave, repeat) for each in node.handlers),
            used_names(each.type for each in node.handlers if each.type),
        )
        after_body = self._live_before(node.orelse, after, leave, repeat)
        self._for_handlers = in_handlers
        before = self._live_before(node.body, after_body, leave, repeat)
        self._for_handlers = outer
        if self._recording:
            sets = in_handlers, after_body, after | outer, outer
            self.live_in_try[node] = LiveInTry(*(each | self._captured for each in sets))
        return before

    def _live_before_loop(
        self, node: ast.While | ast.For, after: Names, leave: Names, repeat: Names
    ) -> Names:
        finished = self._live_before(node.orelse, after, leave, repeat)
        if isinstance(node, ast.For):
            targets, head = assigned_names([node.target]), finished | used_names([node.target])
        else:
            endless = isinstance(node.test, ast.Constant) and bool(node.test.value)
            targets, head = (
                _NO_NAMES,
                used_names([node.test]) | (_NO_NAMES if endless else finished),
            )
        # One walk finds what is live at the head; a second tells the statements inside.
        recording, self._recording = self._recording, False
        head |= self._live_before(node.body, _NO_NAMES, after, _NO_NAMES) - targets
        self._recording = recording
        if recording:
            self.live_after[node] = after | self._captured
            self.live_at_head[node], self.read_from_head[node] = head | self._captured, head
            self.live_when_done[node] = finished | self._captured
            self._live_before(node.body, head, after, head)
        return head | used_names([node.iter]) if isinstance(node, ast.For) else head


def _surely_assigned(node: ast.stmt) -> Names:
    if isinstance(node, ast.Assign):
        return assigned_names(node.targets)
    if isinstance(node, ast.AnnAssign) and node.value:
        return assigned_names([node.target])
    return _NO_NAMES
