"""Prove that each turn assigns a variable before it reads it, where liveness cannot tell.

Liveness takes any path for possible. This also knows that `range(1)` is never empty, and that two
tests with the same text agree, as in `if flag: x = 1` and later `if flag: use(x)`.
"""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import NamedTuple

from prelit_compiler.syntax.names import assigned_names, used_names

#: A test that is made of these alone depends only on its variables.
_PURE = ast.Name, ast.Constant, ast.Compare, ast.BoolOp, ast.UnaryOp, ast.BinOp


class _Test(NamedTuple):
    text: str
    variables: frozenset[str]
    outcome: bool


class _Facts(NamedTuple):
    is_assigned: bool = False
    #: The tests that imply that the variable is assigned.
    implying: frozenset[_Test] = frozenset()

    def despite(self, node: ast.AST) -> _Facts:
        """What remains true however much of a statement has run."""
        changed = assigned_names([node])
        kept = (test for test in self.implying if changed.isdisjoint(test.variables))
        return _Facts(self.is_assigned, frozenset(kept))


class _MayBeUnassigned(Exception):
    pass


def is_assigned_before_read(body: Sequence[ast.stmt], name: str) -> bool:
    try:
        _after(body, name, _Facts())
    except _MayBeUnassigned:
        return False
    return True


def _after(body: Sequence[ast.stmt], name: str, facts: _Facts) -> _Facts:
    for node in body:
        if facts.is_assigned:
            break
        if isinstance(node, ast.If):
            facts = _after_if(node, name, facts)
        elif isinstance(node, ast.For | ast.While):
            _refuse_read(node.iter if isinstance(node, ast.For) else node.test, name)
            facts = facts.despite(node)
            last = _after(node.body, name, facts)
            _after(node.orelse, name, facts)
            facts = last if _runs_to_its_end(node) else facts
        else:
            _refuse_read(node, name)
            is_assigned = isinstance(node, ast.Assign) and name in assigned_names(node.targets)
            facts = facts.despite(node)._replace(is_assigned=is_assigned)
    return facts


def _after_if(node: ast.If, name: str, facts: _Facts) -> _Facts:
    _refuse_read(node.test, name)
    facts, ends, implying = facts.despite(node.test), [], set()
    is_pure = all(isinstance(x, _PURE) for x in ast.walk(node.test) if isinstance(x, ast.expr))
    for outcome, arm in ((True, node.body), (False, node.orelse)):
        test = _Test(ast.dump(node.test), frozenset(used_names([node.test])), outcome)
        ends.append(_after(arm, name, facts._replace(is_assigned=test in facts.implying)))
        if is_pure and ends[-1].is_assigned:
            implying.add(test)
    is_assigned = all(end.is_assigned for end in ends)
    return _Facts(is_assigned, facts.implying | implying).despite(node)


def _refuse_read(node: ast.AST, name: str) -> None:
    if name in used_names([node]):
        raise _MayBeUnassigned


def _runs_to_its_end(loop: ast.For | ast.While) -> bool:
    """Whether its whole body is sure to run at least once."""
    match loop:
        case ast.For(iter=ast.Call(ast.Name("range"), [ast.Constant(int(count))])) if count > 0:
            return not any(isinstance(x, ast.Break | ast.Continue) for x in ast.walk(loop))
    return False
