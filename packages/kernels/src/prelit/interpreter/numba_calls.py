"""Run a function that Numba has decorated, and all that it calls, by Numba's rules."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from prelit.interpreter import numba_rules
from prelit.interpreter.arithmetic import COMPARISONS
from prelit.interpreter.conversions import NUMBERS, WEAK
from prelit.interpreter.integers import LARGEST, as_plain, exactly
from prelit.interpreter.operators import OPERATORS
from prelit.interpreter.state import current
from prelit_abi.errors import CompileError
from prelit_abi.numba.casts import best_matches
from prelit_abi.numba.forms import Form, form_of
from prelit_abi.numba.implementations import NumbaOptions
from prelit_abi.real_numba import describe_numba


def call_decorated(dispatcher: Any, /, *arguments: Any, **keywords: Any) -> Any:
    item, (_, *details) = current.get(), describe_numba(dispatcher) or ()
    if not details:
        return item.launch.translate(dispatcher.py_func)(*arguments, **keywords)
    options, signatures = NumbaOptions(details[0]), details[1]
    if options.locals:
        raise CompileError("the interpreter does not take Numba's `locals=`; cast those variables")
    arguments, result_cast = tuple(map(_as_numba_number, arguments)), None
    if signatures is not None:
        given = list(map(_form_of, arguments))
        found = best_matches([each for each, _ in signatures], given, checks_layouts=False)
        if len(found) != 1:
            count = "several signatures" if found else "no signature"
            raise CompileError(f"this Numba function has {count} for these arguments")
        parameters, result = signatures[found[0]]
        casts, result_cast = map(numba_rules.classes_of, [("tuple", *parameters), result])
        arguments = _run(numba_rules.converted, arguments, casts)
    with _following(options):
        result = item.launch.translate(dispatcher.py_func)(*arguments, **keywords)
    result = _run(numba_rules.converted, _as_numba_number(result), result_cast)
    return result if item.numba_options else _run(numba_rules.boxed, result)


def call_as_python(find: Any, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
    """A `@prelit.function` keeps Python's rules, also when a function of Numba's calls it."""
    with _following(None):
        named = {name: _as_python_number(value) for name, value in keywords.items()}
        return find(function)(*map(_as_python_number, arguments), **named)


def _as_python_number(value: Any) -> Any:
    return value.item() if type(value) in (np.bool_, np.int64, np.float64, np.complex128) else value


def find_rule(function: Any, arguments: tuple[Any, ...]) -> Callable[..., Any] | None:
    """Within a Numba function, what stands for `function` on these arguments."""
    options = current.get().numba_options
    if options is None:
        return None
    if refusal := numba_rules.refusal(function, bool(arguments) and type(arguments[0]) in NUMBERS):
        raise CompileError("; ".join(refusal))
    if function in (*COMPARISONS, operator.contains):
        return lambda *operands: OPERATORS[function](*map(_with_numba_numbers, operands))
    if not all(type(each) in NUMBERS for each in arguments):
        return None
    for (known, count), rule in numba_rules.RULES.items():
        if known is function and count == len(arguments):
            return partial(_apply_rule, rule, function, bool(options.division_raises))
    return None


def _apply_rule(rule: Any, function: Any, raises: bool, *operands: Any) -> Any:
    operands = tuple(map(_as_numba_number, operands))
    result = _run(rule, function, raises, *operands)
    may_wrap = function in (operator.sub, operator.neg) and isinstance(result, np.unsignedinteger)
    if may_wrap and function(*map(int, operands)) < 0:
        # Numba's variable is signed if it is on any path, and only one path is seen here.
        problem = "the interpreter cannot tell if Numba wraps this unsigned result"
        raise OverflowError(f"{problem}; cast an operand to np.int64")
    return result


@contextmanager
def _following(options: NumbaOptions | None) -> Iterator[None]:
    item = current.get()
    outer, item.numba_options = item.numba_options, options
    try:
        yield
    finally:
        item.numba_options = outer


def _run(routine: Any, *arguments: Any) -> Any:
    with _following(None):
        return current.get().launch.translate(routine)(*arguments)


def _as_numba_number(value: Any) -> Any:
    if type(exactly(value)) not in WEAK:
        return as_plain(value)
    is_unsigned = type(value) is int and value > LARGEST
    return np.uint64(value) if is_unsigned else np.dtype(type(value)).type(value)


def _with_numba_numbers(value: Any) -> Any:
    if type(value) is tuple:
        return tuple(map(_with_numba_numbers, value))
    return _as_numba_number(value)


def _form_of(value: Any) -> Form:
    if type(value) is tuple:
        return "tuple", *(_form_of(_as_numba_number(item)) for item in value)
    is_plain = isinstance(value, np.ndarray) or type(value) in NUMBERS or value is None
    return form_of(value) if is_plain else ("opaque", type(value).__name__)
