"""Build the rewritten twin of a function, on the original's globals, cells and defaults."""

from __future__ import annotations

import ast
import sys
import warnings
import weakref
from collections.abc import Iterator
from itertools import pairwise
from types import CodeType, FunctionType
from typing import Any

from prelit.interpreter import hooks
from prelit.interpreter.errors import REWRITTEN, is_rewritten
from prelit.interpreter.rewrite import HOOKS, Rewriter
from prelit_abi.errors import CompileError
from prelit_cache.keys.source import SourceUnavailable, find_definition

# Debuggers, and the machinery behind records and enums, are not the kernel's code.
_RUN_AS_THEY_ARE = frozenset(
    {"bdb", "pdb", "ipdb", "pudb", "debugpy", "IPython", "_pytest"}
    | {"collections", "dataclasses", "enum", "typing", "numpy"}
)

# By identity: code objects from different files can compare equal.
_rewritten: dict[int, CodeType] = {}


class Translator:
    """Lasts for one launch, so that the next one sees new code and defaults."""

    def __init__(self) -> None:
        self._twins: dict[FunctionType, FunctionType] = {}

    def __call__(self, function: FunctionType) -> FunctionType:
        if is_rewritten(function.__code__):  # a function that the kernel has defined
            return function
        twin = self._twins.get(function)
        if twin is None:
            twin = self._twins[function] = _twin(function)
        return twin


def _twin(function: FunctionType) -> FunctionType:
    original = function.__code__
    package = str(function.__globals__.get("__name__")).partition(".")[0]
    if package in _RUN_AS_THEY_ARE or original.co_qualname.startswith("__create_fn__"):
        return function
    code = _rewritten.get(id(original))
    if code is None:
        code = _rewritten[id(original)] = _compile(function)
        weakref.finalize(original, _rewritten.pop, id(original), None)
    cells = dict(zip(original.co_freevars, function.__closure__ or (), strict=True))
    closure = tuple(cells[name] for name in code.co_freevars)
    twin = FunctionType(code, function.__globals__, None, function.__defaults__, closure)
    twin.__kwdefaults__ = function.__kwdefaults__
    return twin


def _compile(function: FunctionType) -> CodeType:
    original = function.__code__
    try:
        definition = find_definition(function)
    except SourceUnavailable as error:
        raise CompileError(str(error)) from None
    class_name = _class_around(original)
    node = Rewriter(set(_variables(original)), class_name).visit(definition.node)
    _drop_header(node)
    # Nothing here runs. The scope makes the same names free, and the class mangles private ones.
    text = f"def scope({', '.join(original.co_freevars)}): pass"
    module = ast.parse(f"class {class_name}:\n {text}" if class_name else text)
    scope: Any = module.body[0]
    scope = scope.body[0] if class_name else scope
    scope.body = [ast.copy_location(ast.Expr(node), node) if isinstance(node, ast.Lambda) else node]
    with warnings.catch_warnings(action="ignore"):  # they were shown on import
        code = compile(module, original.co_filename, "exec", dont_inherit=True, optimize=0)
    for _ in range(3 if class_name else 2):
        [code] = _inner(code)
    code = _bind_hooks(code, code.co_qualname, original.co_qualname)
    return code.replace(co_name=original.co_name)


def _drop_header(node: Any) -> None:
    """Remove what ran when the function was defined, but keep its first line."""
    node.args.defaults = []
    node.args.kw_defaults = [None] * len(node.args.kwonlyargs)
    if not isinstance(node, ast.Lambda):
        node.name = "<twin>"  # its own name must stay a global, not become the scope's variable
        node.decorator_list = [
            ast.copy_location(ast.Name("decorator", ast.Load()), decorator)
            for decorator in node.decorator_list
        ]
        if sys.version_info >= (3, 12):
            node.type_params = []


def _class_around(code: CodeType) -> str:
    pairs = pairwise(code.co_qualname.split("."))
    classes = [outer for outer, inner in pairs if outer.isidentifier() and inner != "<locals>"]
    return classes[-1] if classes else ""


def _inner(code: CodeType) -> list[CodeType]:
    return [constant for constant in code.co_consts if isinstance(constant, CodeType)]


def _variables(code: CodeType) -> Iterator[str]:
    yield from code.co_varnames + code.co_cellvars
    for inner in _inner(code):
        yield from _variables(inner)


def _bind_hooks(code: CodeType, prefix: str, qualified_name: str) -> CodeType:
    """Make `hooks` a constant of the code, where it clutters neither globals nor locals."""

    def bind(constant: object) -> object:
        if isinstance(constant, CodeType):
            return _bind_hooks(constant, prefix, qualified_name)
        return hooks if type(constant) is str and constant == HOOKS else constant

    return code.replace(
        co_consts=(*map(bind, code.co_consts), REWRITTEN),
        co_qualname=code.co_qualname.replace(prefix, qualified_name, 1),
    )
