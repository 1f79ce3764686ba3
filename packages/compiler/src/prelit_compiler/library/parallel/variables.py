"""Tell from a parallel loop's text what becomes of the variables that its body assigns.

One that each turn assigns before reading it is the turn's own. Any other must be a *reduction*,
which the body only ever combines with something else, and always in one way.
"""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from prelit_compiler.frontend.expressions import evaluate
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.library.parallel.assignment import is_assigned_before_read
from prelit_compiler.syntax.names import assigned_names, own_nodes, used_names
from prelit_compiler.types.values import UNBOUND

Operator = Callable[..., Any]

#: How partial results are combined for each operator. Only the left operand of `-` and `/` may be
#: the variable.
_OPERATORS: dict[type, Operator] = {
    ast.Add: operator.add,
    ast.Sub: operator.add,
    ast.Mult: operator.mul,
    ast.Div: operator.mul,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
}
_EXTREMES = min, max, np.minimum, np.maximum, np.fmin, np.fmax
#: What a partial result starts from. For the other operators, the variable's first value will do.
IDENTITIES: dict[Operator, int] = {operator.add: 0, operator.mul: 1, operator.xor: 0}
_HINT = (
    "turns may combine a variable only as in `x += e`, `x *= e`, `x |= e` or `x = max(x, e)`; "
    "else assign it at the start of each turn, or store each turn's value in an array"
)


class Reduction(NamedTuple):
    name: str
    combine: Operator
    #: Whether the body has only augmented assignments to it, which change an array in place.
    is_in_place: bool


def refuse_exits(frame: Frame, loop: ast.For) -> None:
    """No turn can keep a later one from running."""
    nodes = list(own_nodes(loop.body))
    inner = set(own_nodes(y for x in nodes if isinstance(x, ast.For | ast.While) for y in x.body))
    for node in nodes:
        leaves = isinstance(node, ast.Return | ast.Yield | ast.YieldFrom)
        if leaves or (isinstance(node, ast.Break) and node not in inner):
            word = type(node).__name__.lower().removesuffix("from")
            hint = "use range(), or keep what the turns find with `|=`, min() or max()"
            with frame.at(node):
                raise frame.error(f"`{word}` cannot leave a loop over prange()", hint)


def find_reductions(frame: Frame, loop: ast.For) -> list[Reduction]:
    """Refuse any other variable that is carried from turn to turn, or out of the loop."""
    assigned = assigned_names([loop.target, *loop.body])
    carried = assigned & frame.scope.read_from_head[loop]
    return [_reduction(frame, loop, x) for x in sorted(carried) if not _is_local(frame, loop, x)]


def _is_local(frame: Frame, loop: ast.For, name: str) -> bool:
    is_read_elsewhere = frame.scope.reads(name) > len(_reads(loop.body, name))
    is_needed_after = is_read_elsewhere and name in frame.scope.live_when_done[loop]
    if not is_needed_after and is_assigned_before_read(loop.body, name):
        return True
    # Liveness does not count `:=`, `def` and `except` as sure assignments.
    is_bound_so = any(
        name == (node.target.id if isinstance(node, ast.NamedExpr) else node.name)
        for node in own_nodes(loop.body)
        if isinstance(node, ast.NamedExpr | ast.FunctionDef | ast.ExceptHandler)
    )
    return is_bound_so and frame.variables.get(name, UNBOUND).type == UNBOUND.type


def _reads(roots: Sequence[ast.AST], name: str) -> list[ast.AST]:
    nodes = (node for root in roots for node in ast.walk(root))
    return [x for x in nodes if isinstance(x, ast.Name) and name in used_names([x])]


def _reduction(frame: Frame, loop: ast.For, name: str) -> Reduction:
    nodes = list(own_nodes([loop.target, *loop.body]))
    steps = [step for node in nodes for step in _steps(frame, node, name)]
    allowed = {mention for _, mentions in steps for mention in mentions}
    others = [
        node
        for node in nodes
        if node not in allowed and isinstance(node, ast.expr | ast.FunctionDef)
        if _mentions(node, name)
    ]
    if others:
        first = min(others, key=lambda x: (x.lineno, x.col_offset))
        if steps and name in used_names([first]):
            problem = f"`{name}` is read here, but the turns of prange() have only parts of it"
        elif name in assigned_names([loop.target]) or not _reads(loop.body, name):
            problem = f"`{name}` is assigned in a loop over prange(), and used after it"
        else:
            problem = f"`{name}` is carried from one turn of prange() to the next, or out of it"
        with frame.at(first):
            raise frame.error(problem, _HINT)
    if len({combine for combine, _ in steps}) != 1:
        problem = f"the turns of prange() combine `{name}` in more than one way"
        raise frame.error(problem, "use a variable for each operator")
    _refuse_handlers(frame, loop, name)
    return Reduction(name, steps[0][0], all(len(mentions) == 1 for _, mentions in steps))


def _mentions(node: ast.AST, name: str) -> bool:
    """Whether it is that name, or a nested scope that reads it."""
    is_innermost = isinstance(node, ast.FunctionDef | ast.Lambda) or not any(
        isinstance(each, ast.expr) for each in own_nodes([node]) if each is not node
    )
    return is_innermost and name in used_names([node]) | assigned_names([node])


def _refuse_handlers(frame: Frame, loop: ast.For, name: str) -> None:
    for statement, live in frame.scope.live_in_try.items():
        assert isinstance(statement, ast.Try)
        is_guarded = loop in own_nodes([statement] if statement.finalbody else statement.body)
        if is_guarded and name in live.in_handlers and loop not in own_nodes(statement.finalbody):
            problem = f"`{name}` has no value if a turn of prange() fails, but a handler may use it"
            raise frame.error(problem, "put the `try` inside the loop, or assign it in the handler")


def _steps(frame: Frame, node: ast.AST, name: str) -> Iterator[tuple[Operator, list[ast.AST]]]:
    """If it is a step of a reduction, its operator and its mentions of the variable."""
    if isinstance(node, ast.AugAssign) and _is_name(node.target, name):
        if type(node.op) in _OPERATORS:
            yield _OPERATORS[type(node.op)], [node.target]
    elif isinstance(node, ast.Assign) and len(node.targets) == 1:
        reads = _reads([node.value], name)
        if _is_name(node.targets[0], name) and len(reads) == 1:
            operators = _operators_above(frame, node.value, reads[0])
            if operators and len(set(operators)) == 1 and operators[0]:
                yield operators[0], [node.targets[0], *reads]


def _is_name(node: ast.AST, name: str) -> bool:
    return isinstance(node, ast.Name) and node.id == name


def _operators_above(frame: Frame, node: ast.AST, read: ast.AST) -> list[Operator | None]:
    """Those on the way down to the variable, with None for a step that is no reduction's."""
    found: list[Operator | None] = []
    while node is not read:
        below = next(x for x in ast.iter_child_nodes(node) if read in ast.walk(x))
        if isinstance(node, ast.BinOp):
            is_inverted = isinstance(node.op, ast.Sub | ast.Div) and below is node.right
            found.append(None if is_inverted else _OPERATORS.get(type(node.op)))
        elif isinstance(node, ast.Call) and below in node.args and len(node.args) > 1:
            found.append(None if node.keywords else _extreme(frame, node.func))
        else:
            found.append(None)
        node = below
    return found


def _extreme(frame: Frame, callee: ast.expr) -> Operator | None:
    root = callee
    while isinstance(root, ast.Attribute):
        root = root.value
    is_unbound = isinstance(root, ast.Name) and root.id in frame.scope.locals - set(frame.variables)
    if not isinstance(root, ast.Name) or is_unbound:
        return None
    with frame.ir.inside([]):
        function = evaluate(frame, callee).object
    return next((each for each in _EXTREMES if each is function), None)
