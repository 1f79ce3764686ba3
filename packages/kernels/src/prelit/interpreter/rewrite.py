"""Reroute a function's operators, calls and accesses to `hooks`, keeping every position.

    a + b             operate("add", a, b)
    a < b < c         outcome(Link(a) < Link(b, "lt") < Link(c, "lt"))
    a and b           outcome(condition(a) and b)
    f(x)              callee(f, "x", False)(x)
    TABLE             captured(TABLE, "TABLE")
    x[i]              get_item(x, i, "x")
    x[i] = v          Items(x, "x")[i] = v
    x[i] += v         update("iadd", fetch(Items(x, "x"), i), v, False)
    for v in x: ...   for v in iterate(x, "x", None): poll(); ...

No variable is added, so a debugger sees only the user's. The given tree is left as it was.
"""

from __future__ import annotations

import ast
from typing import Any, TypeVar

Node = TypeVar("Node", bound=ast.AST)

#: A constant that stands for the `hooks` module until the code is compiled.
HOOKS = "\0prelit.interpreter.hooks"

_OPERATIONS: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "pow",
    ast.MatMult: "matmul",
    ast.LShift: "lshift",
    ast.RShift: "rshift",
    ast.BitAnd: "and_",
    ast.BitOr: "or_",
    ast.BitXor: "xor",
    ast.USub: "neg",
    ast.UAdd: "pos",
    ast.Invert: "invert",
    ast.Not: "not_",
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
    ast.Is: "is_",
    ast.IsNot: "is_not",
    ast.In: "in",
    ast.NotIn: "not in",
}


def _at(model: ast.AST, node: Node) -> Node:
    return ast.copy_location(node, model)


def _hook(model: Any, name: str, *arguments: Any) -> ast.Call:
    """Call a hook. Arguments that are not nodes become constants."""
    # Python puts a method call on the last line of its attribute, so that must have no width.
    start: Any = ast.Pass()
    start.lineno = start.end_lineno = model.lineno
    start.col_offset = start.end_col_offset = model.col_offset
    function = _at(start, ast.Attribute(_at(start, ast.Constant(HOOKS)), name, ast.Load()))
    nodes = [
        value if isinstance(value, ast.expr) else _at(start, ast.Constant(value))
        for value in arguments
    ]
    return _at(model, ast.Call(function, nodes, []))


def _text(node: ast.expr) -> str:
    if isinstance(node, ast.Name):
        return node.id
    return ast.unparse(node) if isinstance(node, ast.Attribute | ast.Subscript) else "the array"


def _pattern(target: ast.expr) -> Any:
    if not isinstance(target, ast.Tuple | ast.List):
        return None
    starred = any(isinstance(part, ast.Starred) for part in target.elts)
    return () if starred else tuple(map(_pattern, target.elts))


def _is_name(node: ast.expr, name: str) -> bool:
    return isinstance(node, ast.Name) and node.id == name


class Rewriter(ast.NodeVisitor):
    """`variables` are the function's own, and `class_name` is the class around it, if any."""

    def __init__(self, variables: set[str], class_name: str) -> None:
        self.variables = variables
        self.class_name = class_name.lstrip("_")

    def generic_visit(self, node: ast.AST) -> Any:
        fields = {}
        for name, value in ast.iter_fields(node):
            if name in ("annotation", "returns"):  # they never cast, so they need not run
                value = _at(value, ast.Constant(None)) if isinstance(node, ast.AnnAssign) else None
            elif isinstance(value, list):
                value = [self.visit(part) if isinstance(part, ast.AST) else part for part in value]
            elif isinstance(value, ast.AST):
                value = self.visit(value)
            fields[name] = value
        result: Any = _at(node, type(node)(**fields))
        if isinstance(node, ast.If | ast.IfExp | ast.While | ast.Assert):
            result.test = self._condition(result.test)
        if isinstance(node, ast.For | ast.comprehension):
            name = _text(node.iter)
            result.iter = _hook(node.iter, "iterate", result.iter, name, _pattern(node.target))
        if isinstance(node, ast.For | ast.While):
            result.body.insert(0, _at(node.body[0], ast.Expr(_hook(node.body[0], "poll"))))
        if isinstance(node, ast.comprehension):
            result.ifs = [_hook(node.target, "poll"), *map(self._condition, result.ifs)]
        return result

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        return node

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id in self.variables or not isinstance(node.ctx, ast.Load):
            return node
        return _hook(node, "captured", node, node.id)

    def visit_pattern(self, node: ast.pattern) -> ast.pattern:
        return node

    # The expressions in a pattern are syntax, and cannot be calls.
    visit_MatchValue = visit_MatchClass = visit_MatchMapping = visit_pattern

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        return self._operation(node, [self.visit(node.operand)])

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        return self._operation(node, [self.visit(node.left), self.visit(node.right)])

    def _operation(self, node: ast.UnaryOp | ast.BinOp, operands: list[ast.expr]) -> ast.expr:
        operation = _OPERATIONS[type(node.op)]
        if self._is_constant(node):
            return _hook(node, "operate_on_constants", operation, *operands)
        if isinstance(node, ast.BinOp) and operation == "pow":
            return _hook(node, "operate_by_call", "pow", *operands, self._is_constant(node.right))
        return _hook(node, "operate", operation, *operands)

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        left, *others = map(self.visit, [node.left, *node.comparators])
        operations = [_OPERATIONS[type(operation)] for operation in node.ops]
        if len(others) == 1:
            return _hook(node, "compare", operations[0], left, others[0])
        links: list[ast.expr] = [
            _hook(other, "Link", other, operation)
            for other, operation in zip(others, operations, strict=True)
        ]
        chain = ast.Compare(_hook(left, "Link", left), [ast.Lt() for _ in links], links)
        return _hook(node, "outcome", _at(node, chain))

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        *tested, last = map(self.visit, node.values)
        values = [*map(self._condition, tested), last]
        return _hook(node, "outcome", _at(node, ast.BoolOp(node.op, values)))

    def visit_Call(self, node: ast.Call) -> ast.expr:
        call: ast.Call = self.generic_visit(node)
        name = _text(node.args[0]) if node.args else "the array"
        constant = len(node.args) == 2 and not node.keywords and self._is_constant(node.args[1])
        call.func = _hook(node.func, "callee", call.func, name, constant)
        return call

    def visit_Starred(self, node: ast.Starred) -> ast.expr:
        value = self.visit(node.value)
        if isinstance(node.ctx, ast.Load):
            value = _hook(node, "iterate", value, _text(node.value))
        return _at(node, ast.Starred(value, node.ctx))

    def visit_Slice(self, node: ast.Slice) -> ast.expr:
        bounds = (node.lower, node.upper, node.step)
        return _hook(node, "make_slice", *(bound and self.visit(bound) for bound in bounds))

    def visit_Subscript(self, node: ast.Subscript | ast.Attribute) -> ast.expr:
        if not isinstance(node.ctx, ast.Load):
            return _at(node, ast.Subscript(self._target(node), self._key(node), node.ctx))
        hook = "get_item" if isinstance(node, ast.Subscript) else "get_attribute"
        return _hook(node, hook, self.visit(node.value), self._key(node), _text(node.value))

    visit_Attribute = visit_Subscript

    def visit_Assign(self, node: ast.Assign) -> ast.stmt:
        target = node.targets[0]
        if isinstance(target, ast.Name) and len(node.targets) == 1:
            value, _ = self._assigned(node.value, target.id)
            return _at(node, ast.Assign([target], value))
        assignment: ast.Assign = self.generic_visit(node)
        pattern = _pattern(node.targets[0])
        if pattern is not None and len(node.targets) == 1:
            name = _text(node.value)
            assignment.value = _hook(node.value, "unpack", assignment.value, name, pattern)
        return assignment

    def _assigned(self, node: ast.expr, name: str) -> tuple[ast.expr, bool]:
        """Rewrite what is assigned to `name`, and say whether it is an update of its value."""
        if not isinstance(node, ast.BinOp):
            return self.visit(node), _is_name(node, name)
        (left, is_left), right = self._assigned(node.left, name), self.visit(node.right)
        is_update = is_left or _is_name(node.right, name)
        if not is_update or isinstance(node.op, ast.Pow):
            return self._operation(node, [left, right]), is_update
        operation = _OPERATIONS[type(node.op)]
        return _hook(node, "operate_on_target", operation, left, right, is_left), True

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt:
        operation = f"i{_OPERATIONS[type(node.op)].rstrip('_')}"
        target, value = node.target, self.visit(node.value)
        constant = isinstance(node.op, ast.Pow) and self._is_constant(node.value)
        if isinstance(target, ast.Name):
            old = _at(target, ast.Name(target.id, ast.Load()))
            new = _hook(node, "operate_by_call", operation, old, value, constant)
            return _at(node, ast.Assign([target], new))
        fetched = _hook(target, "fetch", self._target(target), self._key(target))
        return _at(node, ast.Expr(_hook(node, "update", operation, fetched, value, constant)))

    def _target(self, node: ast.Subscript | ast.Attribute) -> ast.expr:
        hook = "Items" if isinstance(node, ast.Subscript) else "Attributes"
        return _hook(node, hook, self.visit(node.value), _text(node.value))

    def _key(self, node: ast.Subscript | ast.Attribute) -> Any:
        if isinstance(node, ast.Subscript):
            return self.visit(node.slice)
        private = self.class_name and node.attr.startswith("__") and not node.attr.endswith("__")
        return _at(node, ast.Constant(f"_{self.class_name}{node.attr}" if private else node.attr))

    def _condition(self, test: ast.expr) -> ast.expr:
        return test if isinstance(test, ast.Constant) else _hook(test, "condition", test)

    def _is_constant(self, node: ast.expr) -> bool:
        """Whether an expression is made of literals and captured names alone."""
        return not any(
            isinstance(part, ast.Call) or (isinstance(part, ast.Name) and part.id in self.variables)
            for part in ast.walk(node)
        )
