"""Infer calls: find the method by multiple dispatch, bind the arguments, and use its instance."""

from __future__ import annotations

import inspect
import operator
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any, NamedTuple

from prelit_abi.describe import lineage, record_fields
from prelit_abi.errors import CompileError
from prelit_abi.language import SelfDescribing
from prelit_abi.library_names import is_generated, library_name
from prelit_cache.edges import AMBIGUOUS, MISSING
from prelit_cache.methods import AmbiguousMethods, dispatch
from prelit_compiler.frontend import fusion, hints, services, unions
from prelit_compiler.frontend.capture import look_up, user_method
from prelit_compiler.frontend.conversions import without_none
from prelit_compiler.frontend.dialects import Dialect, Options
from prelit_compiler.frontend.frame import Frame, Keywords
from prelit_compiler.frontend.instances import IS_HOST_CODE
from prelit_compiler.frontend.messages import fail_on_none
from prelit_compiler.frontend.objects import enums, records, special_methods
from prelit_compiler.frontend.tables import no_method
from prelit_compiler.syntax.diagnostics import suggestion
from prelit_compiler.syntax.scopes import Scope
from prelit_compiler.types.arrays import Array
from prelit_compiler.types.compounds import Compound
from prelit_compiler.types.numbers import WEAK_OF_KIND, Number
from prelit_compiler.types.objects import Decorated
from prelit_compiler.types.values import DYNAMIC, Typed, compound, static

_NEED_VALUES = "len", "abs", "int", "float", "range"


def call(frame: Frame, callee: Typed, arguments: Sequence[Typed], keywords: Keywords) -> Typed:
    if callee.kind == "method":
        function, first = callee.members
        return call(frame, function, [first, *arguments], keywords)
    if callee.kind == "union":
        return unions.call(
            frame, callee, lambda each: fusion.force(frame, call(frame, each, arguments, keywords))
        )
    if isinstance(callee.type, Decorated):
        return _call_decorated(frame, callee.type, arguments, keywords)
    if callee.kind in ("numba", "numba method", "numba type") or _is_specialiser(callee.object):
        return _ask_dialect(frame, services.call_numba, callee, arguments, keywords)
    if callee.kind in ("function pointer", "declared function"):
        return _ask_dialect(frame, services.call_first_class, callee, arguments, keywords)
    if callee.kind == "closure":
        return _call_closure(frame, callee, arguments, keywords)
    if method := special_methods.find_method(frame, callee, "__call__"):
        return call(frame, method, [callee, *arguments], keywords)
    if callee.object is None:
        fail_on_none(frame, "'NoneType' object is not callable")
    if callee.object is DYNAMIC or not callable(callee.object):
        is_indexable = isinstance(callee.type, Array) or callee.kind == "tuple"
        hint = "index with [], not ()" if is_indexable else None
        hint = hint if arguments else "leave out the parentheses"
        raise frame.error(f"a value of type {callee.type} cannot be called", hint)
    return operate(frame, callee.object, *arguments, **keywords)


def operate(frame: Frame, function: Any, /, *arguments: Typed, **keywords: Typed) -> Typed:
    """Call a Python function as users' code does: their tables come first."""
    if (method := find_overload(frame, function, arguments)) is not MISSING:
        return call_function(frame, method, arguments, keywords)
    try:
        if frame.dialect.is_numba:
            return _ask_dialect(
                frame, services.operate_in_numba, static(function), arguments, keywords
            )
        result = apply(frame, function, arguments, keywords)
    except CompileError:
        if _is_given_none(function, arguments):
            fail_on_none(frame, f"{hints.shown_name(function)}() cannot take None")
        raise
    if frame.options.floats_raise and result.kind == "f":
        from prelit_compiler.frontend.float_errors import check_float

        check_float(frame, function, arguments, result)
    return result


def _ask_dialect(
    frame: Frame, service: Any, callee: Typed, arguments: Sequence[Typed], keywords: Keywords
) -> Typed:
    """Numba's dialect sees a call as it is written, before any special method does."""
    method = frame.built_in_method(service)
    assert method is not None
    return call_method(frame, service, method.implementation, [callee, *arguments], keywords)


def _is_specialiser(callee: object) -> bool:
    return isinstance(callee, SelfDescribing) and hasattr(callee, "_answer")


def _is_given_none(function: Any, arguments: Sequence[Typed]) -> bool:
    """Whether it is one of the basic functions, with None where Python has no use for that."""
    module, _, name = (library_name(function) or "").partition(":")
    if module not in ("operator", "math") and name not in _NEED_VALUES:
        return False
    operands = arguments[:1] if name in ("getitem", "setitem", "contains") else arguments
    return name not in ("eq", "ne") and any(each.object is None for each in operands)


def operate_in_place(frame: Frame, function: Any, target: Typed, value: Typed) -> Typed:
    """`target += value`, where `function` is `operator.add`, and so on."""
    target = without_none(frame, target)
    if result := special_methods.update_in_place(frame, function, target, value):
        return result
    if isinstance(target.type, Array):
        value = without_none(frame, value)
    in_place = getattr(operator, f"i{function.__name__.rstrip('_')}")
    if method := frame.built_in_method(in_place, target.type.cls, value.type.cls):
        return call_method(frame, in_place, method.implementation, [target, value], {})
    return operate(frame, function, target, value)


def find_overload(frame: Frame, function: Any, arguments: Sequence[Typed]) -> Any:
    method = MISSING if frame.built_in else user_method(frame, function, arguments)
    if method is MISSING and frame.dialect.is_numba:
        arguments = list(map(_as_python_number, arguments))
        method = user_method(frame, function, arguments)
    if method is AMBIGUOUS:
        classes = [argument.type.cls for argument in arguments]
        try:
            dispatch(frame.inference.user_tables, function, list(map(lineage, classes)))
        except AmbiguousMethods as methods:
            hint = "add a method that is more specific than both"
            raise frame.error(f"the overloads {methods} are ambiguous here", hint) from None
    return method


def _as_python_number(value: Typed) -> Typed:
    """In Numba's dialect an int64 is also what `int` means, and so on."""
    is_default = (
        isinstance(value.type, Number)
        and value.kind in WEAK_OF_KIND
        and value.type.dtype == WEAK_OF_KIND[value.kind].dtype
    )
    return Typed(WEAK_OF_KIND[value.kind], value.leaves) if is_default else value


def _call_decorated(
    frame: Frame, callee: Decorated, arguments: Sequence[Typed], keywords: Keywords
) -> Typed:
    function = callee.value
    if (method := find_overload(frame, function, arguments)) is not MISSING:
        function = method
    if frame.dialect.is_numba:
        arguments = list(map(_as_python_number, arguments))
        keywords = {name: _as_python_number(value) for name, value in keywords.items()}
    raises = frame.options.floats_raise
    options = Options(Dialect.PYTHON, callee.fastmath, callee.boundscheck, raises)
    return call_function(frame, function, arguments, keywords, options)


def apply(frame: Frame, function: Any, arguments: Sequence[Typed], keywords: Keywords) -> Typed:
    is_helper = isinstance(function, FunctionType) and library_name(function) is None
    has_union = not is_helper and any(x.kind == "union" for x in (*arguments, *keywords.values()))
    if has_union and (result := unions.apply_with_options(frame, function, arguments, keywords)):
        return result
    if not is_helper and any(each.kind == "union" for each in arguments):
        return unions.apply(
            frame,
            function,
            arguments,
            lambda values: fusion.force(frame, _apply(frame, function, keywords, values)),
        )
    return _apply(frame, function, keywords, arguments)


def _apply(frame: Frame, function: Any, keywords: Keywords, arguments: Sequence[Typed]) -> Typed:
    if result := special_methods.apply_special_method(frame, function, arguments, keywords):
        return result
    if result := enums.apply_to_members(frame, function, arguments):
        return result
    operands = enums.as_operands(frame, function, [*arguments, *keywords.values()])
    keywords = dict(zip(keywords, operands[len(arguments) :], strict=True))
    arguments = operands[: len(arguments)]
    if fusion.is_array_operation(function, arguments, keywords):
        function, arguments = services.elementwise, [static(function), *arguments]
    method = frame.built_in_method(function, *(each.type.cls for each in arguments))
    if method is not None:
        return call_method(frame, function, method.implementation, arguments, keywords)
    if isinstance(function, type) and issubclass(function, BaseException):
        from prelit_compiler.frontend.failures import construct

        return construct(frame, function, *_forced(frame, None, arguments, keywords))
    if library_name(function) is None and not hints.is_algorithm(function):
        if isinstance(function, FunctionType):
            return call_function(frame, function, arguments, keywords)
        if isinstance(function, type) and record_fields(function) is not None:
            return _construct(frame, function, arguments, keywords)
    raise no_method(frame, function, arguments)


def _construct(frame: Frame, cls: type, arguments: Sequence[Typed], keywords: Keywords) -> Typed:
    constructor = records.constructor(frame, cls)
    arguments, keywords = _forced(frame, None, arguments, keywords)
    if not is_generated(constructor):
        record = records.new_mutable(frame, cls, {})
        if call_function(frame, constructor, [record, *arguments], keywords).object is not None:
            raise frame.error(f"`__init__` of {cls.__name__} must return None")
        return record
    code = constructor.__code__
    names = code.co_varnames[1 : code.co_argcount + code.co_kwonlyargcount]
    signature = _Signature(cls.__name__, code.co_varnames[1 : code.co_argcount], names)
    values = signature.bind(frame, arguments, keywords, _defaults(frame, constructor))
    if issubclass(cls, tuple) or not frame.setting(IS_HOST_CODE):
        return records.construct(frame, cls, values)
    from prelit_compiler.frontend.objects.construction import run_generated_init

    return run_generated_init(frame, cls, constructor, {name: values[name] for name in names})


def call_method(
    frame: Frame,
    function: Any,
    method: Callable[..., Typed],
    arguments: Sequence[Typed],
    keywords: Keywords,
) -> Typed:
    arguments, keywords = _forced(frame, method, arguments, keywords)
    try:
        return method(frame, *arguments, **keywords)
    except TypeError:
        try:
            inspect.signature(method).bind(frame, *arguments, **keywords)
        except TypeError as mismatch:
            raise frame.error(
                f"{function.__name__}() in {frame.kind_of_code}: {mismatch}"
            ) from None
        raise


def _forced(
    frame: Frame, callee: object, arguments: Sequence[Typed], keywords: Keywords
) -> tuple[Sequence[Typed], Keywords]:
    """Compute the lazy ones, unless the callee is fusing."""
    if keywords:
        values = fusion.operands_for(frame, callee, keywords.values())
        keywords = dict(zip(keywords, values, strict=True))
    return fusion.operands_for(frame, callee, arguments), keywords


def _defaults(frame: Frame, function: FunctionType) -> Callable[[str], Typed | None]:
    return lambda name: look_up(frame, function, "default", name)


def call_function(
    frame: Frame,
    function: FunctionType,
    arguments: Sequence[Typed],
    keywords: Keywords,
    options: Options | None = None,
) -> Typed:
    scope = frame.inference.scope_of(frame, function)
    routine = function if scope.source.built_in else None
    arguments, keywords = _forced(frame, routine, arguments, keywords)
    values = _Signature.of(scope).bind(frame, arguments, keywords, _defaults(frame, function))
    return frame.inference.call_instance(frame, scope, values, {}, options)


def _call_closure(
    frame: Frame, closure: Typed, arguments: Sequence[Typed], keywords: Keywords
) -> Typed:
    assert isinstance(closure.type, Compound)
    code, parts = closure.type.tag, closure.members
    scope = code.source.scope(code.node)
    arguments, keywords = _forced(frame, None, arguments, keywords)
    defaults = dict(zip(code.defaults, parts[len(code.captured) :], strict=True))
    values = _Signature.of(scope).bind(frame, arguments, keywords, defaults.get)
    captured = dict(zip(code.captured, parts, strict=False))
    return frame.inference.call_instance(frame, scope, values, captured)


class _Signature(NamedTuple):
    name: str
    positional: Sequence[str]
    by_keyword: Sequence[str]
    rest: str | None = None

    @classmethod
    def of(cls, scope: Scope) -> _Signature:
        arguments = scope.node.args
        return cls(
            scope.name,
            [each.arg for each in arguments.posonlyargs + arguments.args],
            [each.arg for each in arguments.args + arguments.kwonlyargs],
            arguments.vararg.arg if arguments.vararg else None,
        )

    def bind(
        self,
        frame: Frame,
        arguments: Sequence[Typed],
        keywords: Keywords,
        default: Callable[[str], Typed | None],
    ) -> dict[str, Typed]:
        values = dict(zip(self.positional, arguments, strict=False))
        extra = arguments[len(self.positional) :]
        if self.rest is not None:
            values[self.rest] = compound("tuple", extra)
        elif extra:
            raise frame.error(
                f"{self.name}() takes {len(self.positional)} positional arguments "
                f"but got {len(arguments)}"
            )
        for name, value in keywords.items():
            if name not in self.by_keyword:
                hint = suggestion(name, self.by_keyword)
                raise frame.error(f"{self.name}() has no parameter `{name}`", hint)
            if name in values:
                raise frame.error(f"{self.name}() got two values for `{name}`")
            values[name] = value
        for name in (*self.positional, *self.by_keyword):
            found = values.get(name) or default(name)
            if found is None:
                raise frame.error(f"{self.name}() is missing the argument `{name}`")
            values[name] = found
        return values
