"""Call a function that Numba has decorated, and infer it in Numba's dialect."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from prelit_abi import numba_rules
from prelit_abi.describe import Unsupported
from prelit_compiler.frontend.conversions import as_numba_number
from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.types.arrays import Array
from prelit_compiler.types.numbers import Number
from prelit_compiler.types.values import Typed, compound, literal, static


def call_decorated(
    frame: Frame,
    description: tuple[Any, ...],
    arguments: Sequence[Typed],
    call: Callable[[Sequence[Typed], Dialect], Typed],
) -> Typed:
    """`call` infers the plain function on these arguments."""
    options = numba_rules.NumbaOptions(*description)
    if options.has_locals:
        hint = "cast those variables in the function, as in np.float32(x)"
        raise frame.error(f"Numba's `locals=` is not supported in {frame.kind_of_code}", hint)
    casts, result_cast = None, None
    if options.signatures is not None:
        arguments = [as_numba_number(frame, each) for each in arguments]
        try:
            types = list(map(_describe, arguments))
            casts, result_cast = numba_rules.choose_signature(options.signatures, types)
        except Unsupported as problem:
            hint = "pass every argument by position, cast to the type in the signature"
            raise frame.error(f"this Numba function {problem}", hint) from None
        arguments = _converted(frame, compound("tuple", arguments), casts).members
    dialect = Dialect.NUMBA if options.division_raises else Dialect.NUMBA_WITH_NUMPY_ERRORS
    result = _converted(frame, call(arguments, dialect), result_cast)
    return result if frame.dialect.is_numba else frame.apply(numba_rules.boxed, result)


def apply_rule(frame: Frame, function: Any, arguments: Sequence[Typed]) -> Typed | None:
    is_on_number = bool(arguments) and isinstance(arguments[0].type, Number)
    if refusal := numba_rules.refusal(function, is_on_number):
        raise frame.error(*refusal)
    if not all(isinstance(each.type, Number) for each in arguments):
        return None
    for (known, count), rule in numba_rules.RULES.items():
        if known is function and count == len(arguments):
            raises = literal(frame.dialect is Dialect.NUMBA)
            operands = (as_numba_number(frame, each) for each in arguments)
            return frame.apply(rule, static(function), raises, *operands)
    return None


def _converted(frame: Frame, value: Typed, classes: Any) -> Typed:
    return frame.apply(numba_rules.converted, value, literal(classes))


def _describe(value: Typed) -> Any:
    type_ = value.type
    if isinstance(type_, Number):
        return type_.dtype.name
    if isinstance(type_, Array) and isinstance(type_.element, Number):
        return "array", type_.element.dtype.name, type_.rank
    return ("tuple", *map(_describe, value.members)) if value.kind == "tuple" else None
