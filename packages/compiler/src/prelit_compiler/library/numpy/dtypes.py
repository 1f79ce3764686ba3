"""Questions about dtypes, which NumPy itself answers at compile time."""

from __future__ import annotations

from typing import Any

import numpy as np

from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.fusion import fusing, is_array
from prelit_compiler.frontend.tables import method
from prelit_compiler.library.arrays.views import element_type
from prelit_compiler.library.scalars.dtypes import as_dtype
from prelit_compiler.types.arrays import dtype_of
from prelit_compiler.types.numbers import Number
from prelit_compiler.types.values import Typed, literal

_SAFE = literal("safe")


def _stand_in(frame: Frame, value: Typed) -> Any:
    """A dtype, or a Python number for one, since that gives way to the dtypes that it meets."""
    if isinstance(value.type, Number) and value.type.weak:
        return value.type.cls()
    has_elements = is_array(value) or isinstance(value.type, Number)
    return dtype_of(element_type(value)) if has_elements else as_dtype(frame, value)


def _ask(frame: Frame, function: Any, *arguments: Any) -> Typed:
    try:
        return literal(function(*arguments))
    except (TypeError, ValueError) as error:
        raise frame.error(f"np.{function.__name__}(): {error}") from None


@method(np.result_type)
@fusing
def _result_type(frame: Frame, *operands: Typed) -> Typed:
    return _ask(frame, np.result_type, *(_stand_in(frame, each) for each in operands))


@method(np.promote_types)
def _promote_types(frame: Frame, first: Typed, second: Typed, /) -> Typed:
    return _ask(frame, np.promote_types, as_dtype(frame, first), as_dtype(frame, second))


@method(np.can_cast)
@fusing
def _can_cast(frame: Frame, from_: Typed, to: Typed, casting: Typed = _SAFE) -> Typed:
    return _ask(frame, np.can_cast, _stand_in(frame, from_), as_dtype(frame, to), casting.object)


@method(np.issubdtype)
def _issubdtype(frame: Frame, arg1: Typed, arg2: Typed) -> Typed:
    def kind(value: Typed) -> Any:
        """An abstract class, such as np.floating, is no dtype."""
        is_class = isinstance(value.object, type) and issubclass(value.object, np.generic)
        return value.object if is_class else as_dtype(frame, value)

    return _ask(frame, np.issubdtype, kind(arg1), kind(arg2))
