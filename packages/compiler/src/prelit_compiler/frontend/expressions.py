"""Infer expressions."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Container, Sequence
from functools import partial
from itertools import takewhile
from types import GeneratorType
from typing import Any

from prelit_abi.describe import MAXIMUM_NESTING, MAXIMUM_TUPLE
from prelit_abi.errors import CompileError
from prelit_compiler import limits
from prelit_compiler.frontend import closures, fusion, hints, iteration, services, unions
from prelit_compiler.frontend.attributes import get_attribute
from prelit_compiler.frontend.calls import call, operate
from prelit_compiler.frontend.capture import look_up
from prelit_compiler.frontend.conversions import (
    as_declared,
    as_numba_number,
    for_update,
    without_none,
)
from prelit_compiler.frontend.exits import branch
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.generators import emit_yield
from prelit_compiler.frontend.instances import IS_HOST_CODE
from prelit_compiler.frontend.loops import iterate
from prelit_compiler.frontend.messages import check_format, require
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.nodes import Constant, Value
from prelit_compiler.syntax.diagnostics import suggestion
from prelit_compiler.syntax.names import Comprehension
from prelit_compiler.types.compounds import Compound
from prelit_compiler.types.heap import is_on_heap
from prelit_compiler.types.values import (
    NONE,
    NOT_KEPT,
    UNBOUND,
    Typed,
    compound,
    literal,
    weak_bool,
)

OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.MatMult: operator.matmul,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Invert: operator.invert,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
}
_UNSUPPORTED = {
    "TryStar": ("`except*`", "use `except`"),
    "Import ImportFrom": ("`import`", "import at the top of the file"),
    "Global Nonlocal": (
        "assigning to an outer variable",
        "return the value, or keep it in an array or a list",
    ),
    "Match": ("`match`", "use `if` and `elif`"),
    "ClassDef": ("a class definition", "define it at the top of the file"),
}
_PARTS_PER_STEP = 64


def unsupported(frame: Frame, node: ast.AST) -> CompileError:
    name = type(node).__name__
    found = (entry for names, entry in _UNSUPPORTED.items() if name in names.split())
    what, hint = next(found, (f"`{name.lower()}`", None))
    return frame.error(f"{what} is not supported in {frame.kind_of_code}", hint)


def evaluate(frame: Frame, node: ast.expr) -> Typed:
    value = evaluate_lazily(frame, node)
    if value.type.is_lazy and not frame.fuses:
        with frame.at(node):
            return fusion.force(frame, value)
    return value


def evaluate_lazily(frame: Frame, node: ast.expr) -> Typed:
    """The result may be an array expression, which the caller must use or force at once."""
    with frame.at(node):
        if type(node) not in _HANDLERS:
            raise unsupported(frame, node)
        value = _within_limits(frame, _HANDLERS[type(node)](frame, node))
        return as_numba_number(frame, value) if frame.dialect.is_numba else value


def add_operand(frame: Frame, operands: list[Typed], node: ast.expr) -> None:
    value = fusion.after(frame, operands, lambda: evaluate_lazily(frame, node))
    operands.append(value)


def _within_limits(frame: Frame, value: Typed) -> Typed:
    if isinstance(value.type, Compound):
        frame.spend(value.type.size // _PARTS_PER_STEP)
        if value.type.size > 16 * MAXIMUM_TUPLE or value.type.depth > MAXIMUM_NESTING:
            raise frame.error(f"this value is too large, or nested over {MAXIMUM_NESTING} deep")
    return value


def evaluate_shown(frame: Frame, node: ast.expr) -> Typed:
    """Evaluate what goes straight into a message. The host formats an f-string there."""
    if not isinstance(node, ast.JoinedStr):
        return evaluate(frame, node)
    with frame.at(node):
        return _within_limits(frame, _text(frame, node, is_shown=True))


def evaluate_all(
    frame: Frame, nodes: Sequence[ast.expr], evaluate: Callable[[Frame, ast.expr], Typed] = evaluate
) -> list[Typed]:
    values: list[Typed] = []
    _extend(frame, values, nodes, evaluate)
    return values


def _extend(
    frame: Frame,
    values: list[Typed],
    nodes: Sequence[ast.expr],
    evaluate_one: Callable[[Frame, ast.expr], Typed],
) -> None:
    most, has_lazy = len(values) + MAXIMUM_TUPLE, any(each.type.is_lazy for each in values)
    for node in nodes:
        if isinstance(node, ast.Starred):
            values[:] = [fusion.force(frame, each) for each in values]
            values += iteration.items(frame, fusion.force(frame, evaluate_one(frame, node.value)))
        else:
            evaluate_next = partial(evaluate_one, frame, node)
            value = fusion.after(frame, values, evaluate_next) if has_lazy else evaluate_next()
            has_lazy |= value.type.is_lazy
            values.append(value)
        if len(values) > most:
            raise frame.error(f"these values are over the limit of {MAXIMUM_TUPLE:,} for a tuple")


def condition(frame: Frame, node: ast.expr) -> Value:
    """Evaluate for truth alone, so that the operands of `and` and `or` need no common type."""
    with frame.at(node):
        if isinstance(node, ast.BoolOp):
            steps = [lambda each=each: weak_bool(condition(frame, each)) for each in node.values]
            return _short_circuit(frame, isinstance(node.op, ast.And), steps).leaf
        return _truth(frame, evaluate(frame, node))


def branch_on(
    frame: Frame,
    test: ast.expr,
    then: Callable[[], Typed | None],
    otherwise: Callable[[], Typed | None],
    live: Container[str] | None = None,
) -> Typed:
    """`branch`, where each arm knows which variables the test has shown not to be None."""

    def arm(outcome: bool) -> Typed | None:
        unions.narrow(frame, test, outcome)
        return then() if outcome else otherwise()

    holds = condition(frame, test)
    if frame.dialect.is_numba and isinstance(holds, Constant) and not _numba_would_prune(test):
        holds = frame.ir.emit(op.BITCAST, holds.type, [holds])  # so that the types of both meet
    return branch(frame, holds, partial(arm, True), partial(arm, False), live)


def _numba_would_prune(test: ast.expr) -> bool:
    """It drops a branch only for a constant that it need not compute."""
    match test:
        case ast.BoolOp(_, parts):
            return any(map(_numba_would_prune, parts))
        case ast.Compare(left, _, others):
            return all(map(_numba_would_prune, (left, *others)))
        case ast.UnaryOp(_, operand):
            return _numba_would_prune(operand)
        case ast.Call(ast.Name(name)):
            # A name that no program can spell is a template's, which relies on the pruning.
            return name in ("hasattr", "isinstance", "len") or not name.isidentifier()
        case ast.Call():
            return False
        case ast.BinOp(ast.Constant(), _, ast.Constant()):  # which Python has computed
            return True
    return not isinstance(test, ast.BinOp | ast.IfExp)


def bind(frame: Frame, name: str, value: Typed) -> Typed:
    if frame.dialect.is_numba:
        form = dict(frame.options.declared.variables).get(name)
        value = as_declared(frame, as_numba_number(frame, value), form)
    frame.variables[name] = Typed(value.type, value.leaves, frame.ir.site)
    return value


def _truth(frame: Frame, value: Typed) -> Value:
    return frame.apply(operator.truth, value).leaf


def _short_circuit(frame: Frame, is_and: bool, steps: Sequence[Callable[[], Typed]]) -> Typed:
    value = steps[0]()
    if len(steps) == 1:
        return value
    go_on = partial(_short_circuit, frame, is_and, steps[1:])
    then, otherwise = (
        (go_on, lambda: value) if is_and else (lambda: unions.known_not_none(value), go_on)
    )
    with frame.at(None):
        return branch(frame, _truth(frame, value), then, otherwise)


def _name(frame: Frame, node: ast.Name) -> Typed:
    name = node.id
    if name in frame.scope.locals or name in frame.captured:
        is_local = name in frame.scope.locals
        held = (
            frame.variables.get(name, UNBOUND) if is_local else closures.read(frame.captured[name])
        )
        value = closures.refresh(frame, _bound(frame, name, held))
        is_iterator = _is_iterator(value) and not frame.built_in
        if is_iterator and (frame.loops or not is_local or frame.scope.reads(name) > 1):
            if reused := getattr(value.type.cls, "when_reused", None):
                return compound("view", value.members, reused)
            # Python would find it spent the second time, where a kernel would start it again.
            hint = f"call {value.type.python_class.__name__}() where it is used"
            raise frame.error(f"`{name}` is an iterator, and may be used more than once", hint)
        return value
    function: Any = frame.scope.source.function
    step = "cell" if name in function.__code__.co_freevars else "global"
    found = look_up(frame, function, step, name)
    if found is None:
        known = [
            *frame.scope.locals,
            *frame.captured,
            *function.__globals__,
            *function.__builtins__,
        ]
        raise frame.error(f"name `{name}` is not defined", suggestion(name, known))
    return found


def _is_iterator(value: Typed) -> bool:
    if value.kind == "view":
        return getattr(value.type.cls, "is_iterator", False)
    return value.kind in ("zip", "enumerate", "reversed")


def _bound(frame: Frame, name: str, value: Typed) -> Typed:
    problem = f"`{name}` is read before it is given a value"
    if value.type == UNBOUND.type:
        # In a loop this may be only the first attempt, which knows nothing of earlier iterations.
        frame.pending_errors.append(frame.error(problem))
        frame.end_region()
    if value.kind == "maybe":
        is_bound, value = value.members
        require(frame, is_bound.leaf, UnboundLocalError, problem)
    return value


def _exact(frame: Frame, node: ast.expr, depth: int = 0) -> int | None:
    """The value of an expression of int literals alone, which does not wrap."""
    if isinstance(node, ast.Constant):
        return node.value if type(node.value) is int else None
    if depth > MAXIMUM_NESTING or not isinstance(node, ast.BinOp | ast.UnaryOp):
        return None
    operands: list[int] = []
    for child in [node.right, node.left] if isinstance(node, ast.BinOp) else [node.operand]:
        if (operand := _exact(frame, child, depth + 1)) is None:
            return None
        operands.insert(0, operand)
    if isinstance(node.op, ast.Pow | ast.LShift):
        growth = operands[0].bit_length() - 1 if isinstance(node.op, ast.Pow) else 1
        if growth * operands[1] > limits.CONSTANT_BITS:
            raise frame.error(f"this int is over the limit of {limits.CONSTANT_BITS:,} bits")
    try:
        value = OPERATORS[type(node.op)](*operands)
    except (ArithmeticError, KeyError, TypeError, ValueError):
        return None
    wraps = frame.dialect.is_numba and type(value) is int and not -(1 << 63) <= value < 1 << 64
    # Python folds the smaller of these before Numba sees them, as in `2**64 - 1`.
    return value if type(value) is int and not (wraps and not depth) else None


def evaluate_assigned(frame: Frame, node: ast.expr, target: ast.expr) -> Typed:
    """Evaluate the right side of an assignment. `total = total + x` is an update, as `+=` is."""
    if not (isinstance(node, ast.BinOp) and isinstance(target, ast.Name)):
        return evaluate(frame, node)
    with frame.at(node):
        value = _within_limits(frame, _operator(frame, node, target.id))
        return value if frame.fuses else fusion.force(frame, value)


def _is_name(node: ast.expr, name: str | None) -> bool:
    return isinstance(node, ast.Name) and node.id == name


def _operator(frame: Frame, node: ast.BinOp | ast.UnaryOp, updated: str | None = None) -> Typed:
    if (exact := _exact(frame, node)) is not None:
        return literal(exact)
    if isinstance(node, ast.UnaryOp):
        if isinstance(node.op, ast.Not):
            return weak_bool(frame.ir.invert(condition(frame, node.operand)))
        return operate(frame, OPERATORS[type(node.op)], evaluate_lazily(frame, node.operand))
    # A long sum leans left. Walking down it in a loop keeps it clear of the nesting limit.
    spine = [node]
    while isinstance(spine[-1].left, ast.BinOp) and _exact(frame, spine[-1].left) is None:
        spine.append(spine[-1].left)
    value = evaluate_lazily(frame, spine[-1].left)
    is_update = _is_name(spine[-1].left, updated)
    for each in reversed(spine):
        with frame.at(each):
            add_operand(frame, operands := [value], each.right)
            value, right = operands
            if is_update:
                right = for_update(value, right)
            elif is_update := _is_name(each.right, updated):
                value = for_update(right, value)
            value = operate(frame, OPERATORS[type(each.op)], value, right)
    return value


def _boolean(frame: Frame, node: ast.BoolOp) -> Typed:
    steps = [lambda each=each: evaluate(frame, each) for each in node.values]
    return _short_circuit(frame, isinstance(node.op, ast.And), steps)


def _compare(frame: Frame, node: ast.Compare) -> Typed:
    if len(node.ops) == 1 and not isinstance(node.ops[0], ast.In | ast.NotIn):
        add_operand(frame, operands := [evaluate_lazily(frame, node.left)], node.comparators[0])
        return operate(frame, OPERATORS[type(node.ops[0])], *operands)
    operands = [evaluate(frame, node.left)]

    def step(position: int) -> Typed:
        kind, right = node.ops[position], node.comparators[position]
        is_last_search = isinstance(kind, ast.In | ast.NotIn) and right is node.comparators[-1]
        operands.append(_searched(frame, right) if is_last_search else evaluate(frame, right))
        first, second = operands[position:]
        if not isinstance(kind, ast.In | ast.NotIn):
            return operate(frame, OPERATORS[type(kind)], first, second)
        found = _truth(frame, operate(frame, operator.contains, second, first))
        return weak_bool(found if isinstance(kind, ast.In) else frame.ir.invert(found))

    return _short_circuit(frame, True, [lambda n=n: step(n) for n in range(len(node.ops))])


def _searched(frame: Frame, node: ast.expr) -> Typed:
    """In `x in [1, 2]`, nothing else sees the list, so a tuple spares its allocation."""
    if isinstance(node, ast.List | ast.Set) and all(isinstance(x, ast.Constant) for x in node.elts):
        return compound("tuple", evaluate_all(frame, node.elts))
    return evaluate(frame, node)


def _conditional(frame: Frame, node: ast.IfExp) -> Typed:
    return branch_on(
        frame, node.test, lambda: evaluate(frame, node.body), lambda: evaluate(frame, node.orelse)
    )


def _call(frame: Frame, node: ast.Call) -> Typed:
    return evaluate_call(frame, node, evaluate_lazily(frame, node.func))


def evaluate_keywords(frame: Frame, node: ast.Call) -> dict[str, Typed]:
    keywords = {}
    for keyword in node.keywords:
        if keyword.arg is None:
            raise frame.error(f"`**` arguments are not supported in {frame.kind_of_code}")
        keywords[keyword.arg] = evaluate(frame, keyword.value)
    return keywords


def evaluate_call(frame: Frame, node: ast.Call, callee: Typed) -> Typed:
    values, first = [callee], node.args[0] if node.args else None
    if isinstance(first, ast.GeneratorExp) and _takes_generator(frame, callee):
        values.append(closures.make(frame, first, evaluate))
    elif isinstance(first, ast.List) and callee.object is tuple:
        values.append(compound("tuple", evaluate_all(frame, first.elts)))
    evaluate_one = evaluate_shown if callee.object is print else evaluate_lazily
    evaluate_one = _sequence_argument if _is_numpys(callee) else evaluate_one
    _extend(frame, values, node.args[len(values) - 1 :], evaluate_one)
    count, names = len(values), []
    for keyword in node.keywords:
        if keyword.arg is None:
            raise frame.error(f"`**` arguments are not supported in {frame.kind_of_code}")
        names.append(keyword.arg)
        evaluate_keyword = _sequence_argument if _is_numpys(callee) else evaluate_lazily
        values.append(fusion.after(frame, values, partial(evaluate_keyword, frame, keyword.value)))
    # A `:=` among the arguments may have changed what their closures see.
    values = [closures.refresh(frame, each) for each in values]
    return call(frame, values[0], values[1:count], dict(zip(names, values[count:], strict=True)))


def _is_numpys(callee: Typed) -> bool:
    function = callee.members[0].object if callee.kind == "method" else callee.object
    return hints.shown_name(getattr(function, "__objclass__", function)).startswith("np.")


def _sequence_argument(frame: Frame, node: ast.expr) -> Typed:
    """NumPy only reads a list display, so a tuple serves, whose length and types are known."""
    if not isinstance(node, ast.List | ast.Tuple) or len(node.elts) > MAXIMUM_TUPLE:
        return evaluate_lazily(frame, node)
    items: list[Typed] = []
    with frame.at(node):
        for position, each in enumerate(node.elts):
            if not isinstance(each, ast.Starred):
                items.append(fusion.force(frame, _sequence_argument(frame, each)))
                continue
            part = fusion.force(frame, evaluate(frame, each.value))
            if isinstance(node, ast.List) and part.kind != "tuple" and frame.setting(IS_HOST_CODE):
                result = frame.apply(services.list_display, compound("tuple", items))
                frame.apply(list.extend, result, part)
                return _add_to_display(frame, result, node.elts[position + 1 :], is_list=True)
            items += iteration.items(frame, part)
        return _within_limits(frame, compound("tuple", items))


def _takes_generator(frame: Frame, callee: Typed) -> bool:
    method = frame.built_in_method(callee.object, GeneratorType)
    return method is not None and method.classes == (GeneratorType,)


def _generator(frame: Frame, node: ast.GeneratorExp) -> Typed:
    return frame.apply(services.start_generator, closures.make(frame, node, evaluate))


def _display(frame: Frame, node: ast.List | ast.Set) -> Typed:
    """From the first `*` on, each part is added before the next is evaluated."""
    is_list = isinstance(node, ast.List)
    plain = list(takewhile(lambda each: not isinstance(each, ast.Starred), node.elts))
    items = compound("tuple", evaluate_all(frame, plain))
    result = frame.apply(services.list_display if is_list else services.set_display, items)
    return _add_to_display(frame, result, node.elts[len(plain) :], is_list)


def _add_to_display(frame: Frame, result: Typed, nodes: Sequence[ast.expr], is_list: bool) -> Typed:
    for each in nodes:
        if isinstance(each, ast.Starred):
            frame.apply(list.extend if is_list else set.update, result, evaluate(frame, each.value))
        else:
            frame.apply(list.append if is_list else set.add, result, evaluate(frame, each))
    return result


def _dict_display(frame: Frame, node: ast.Dict) -> Typed:
    def pair(key: ast.expr, value: ast.expr) -> Typed:
        return compound("tuple", evaluate_all(frame, [key, value]))

    plain = list(takewhile(bool, node.keys))
    pairs = [pair(key, value) for key, value in zip(plain, node.values, strict=False) if key]
    result = frame.apply(services.dict_display, compound("tuple", pairs))
    for key, value in list(zip(node.keys, node.values, strict=True))[len(plain) :]:
        if key is not None:
            frame.apply(operator.setitem, result, *pair(key, value).members)
        elif (other := without_none(frame, evaluate(frame, value))).type.python_class is dict:
            frame.apply(dict.update, result, other)
        else:
            raise frame.error(f"`**` needs a dict, not {other.type}")
    return result


def _comprehension(cls: type, frame: Frame, node: Comprehension) -> Typed:
    return frame.apply(cls, closures.make(frame, node, evaluate))


def _yield(frame: Frame, node: ast.Yield | ast.YieldFrom) -> Typed:
    value = evaluate(frame, node.value) if node.value else NONE
    if isinstance(node, ast.Yield):
        emit_yield(frame, value)
        return NONE
    iterate(frame, node, value, partial(emit_yield, frame))
    return NOT_KEPT


def _subscript(frame: Frame, node: ast.Subscript) -> Typed:
    container = evaluate(frame, node.value)
    return operate(frame, operator.getitem, container, evaluate(frame, node.slice))


def _slice(frame: Frame, node: ast.Slice) -> Typed:
    bounds = (node.lower, node.upper, node.step)
    values = [evaluate(frame, each) if each else NONE for each in bounds]
    return compound("slice", unions.slice_bounds(frame, *values))


def _text(frame: Frame, node: ast.JoinedStr, is_shown: bool = False) -> Typed:
    has_strings = frame.setting(IS_HOST_CODE)
    pieces: list[Any] = []
    values = []
    for piece in node.values:
        if not isinstance(piece, ast.FormattedValue):
            pieces.append(evaluate(frame, piece).object)
            continue
        value = evaluate(frame, piece.value)
        specification = evaluate(frame, piece.format_spec) if piece.format_spec else literal("")
        conversion = chr(piece.conversion) if piece.conversion > 0 else ""
        if not (has_strings and specification.leaves):
            check_format(frame, value, conversion, specification.object)
        # What lies on the heap may change before the host sees it.
        if has_strings and (not is_shown or specification.leaves or is_on_heap(value.type)):
            value = frame.apply(services.format_field, value, literal(conversion), specification)
            conversion, specification = "", literal("")
        values.append(value)
        pieces.append((conversion, specification.object))
    if values and has_strings and not is_shown:
        fields = iter(values)
        strings = [literal(each) if isinstance(each, str) else next(fields) for each in pieces]
        return frame.apply(services.join_pieces, *strings)
    return compound("text", values, tuple(pieces)) if values else literal("".join(pieces))


_HANDLERS: dict[type, Callable[[Frame, Any], Typed]] = {
    ast.Attribute: lambda frame, node: get_attribute(
        frame, evaluate_lazily(frame, node.value), node.attr
    ),
    ast.BinOp: _operator,
    ast.BoolOp: _boolean,
    ast.Call: _call,
    ast.Compare: _compare,
    ast.Constant: lambda _, node: literal(node.value),
    ast.Dict: _dict_display,
    ast.DictComp: partial(_comprehension, dict),
    ast.GeneratorExp: _generator,
    ast.IfExp: _conditional,
    ast.JoinedStr: _text,
    ast.Lambda: lambda frame, node: closures.make(frame, node, evaluate),
    ast.List: _display,
    ast.ListComp: partial(_comprehension, list),
    ast.Name: _name,
    ast.NamedExpr: lambda frame, node: bind(frame, node.target.id, evaluate(frame, node.value)),
    ast.Set: _display,
    ast.SetComp: partial(_comprehension, set),
    ast.Slice: _slice,
    ast.Subscript: _subscript,
    ast.Tuple: lambda frame, node: compound("tuple", evaluate_all(frame, node.elts)),
    ast.UnaryOp: _operator,
    ast.Yield: _yield,
    ast.YieldFrom: _yield,
}
