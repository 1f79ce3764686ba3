"""`numba.extending`: what libraries teach the compiler with."""

from importlib import import_module as _import_module
from typing import Any as _Any

from prelit.numba.drop_in.placeholders import placeholders_for
from prelit.numba.extending.overloads import (
    is_jitted,
    overload,
    overload_attribute,
    overload_classmethod,
    overload_method,
    register_jitable,
)

__all__ = [
    "as_numba_type",
    "get_cython_function_address",
    "intrinsic",
    "is_jitted",
    "overload",
    "overload_attribute",
    "overload_classmethod",
    "overload_method",
    "register_jitable",
]

#: These work on Numba's lowering, which has no counterpart here.
_LOWERING = """
    NativeValue box infer infer_getattr lower_builtin lower_cast lower_getattr lower_getattr_generic
    lower_setattr lower_setattr_generic make_attribute_wrapper models reflect register_model
    type_callable typeof_impl unbox BoundLiteralArgs SentryLiteralArgs include_path
    sentry_literal_args
"""
__all__ += _LOWERING.split()  # noqa: PLE0605

#: Few programs use these, so each is loaded on first use.
_MODULE_OF = {
    "as_numba_type": "typeof",
    "get_cython_function_address": "extending.c_types",
    "intrinsic": "extending.intrinsics",
    "_Intrinsic": "extending.intrinsics",
}


def __getattr__(name: str) -> _Any:
    if name in _MODULE_OF:
        return getattr(_import_module(f"prelit.numba.{_MODULE_OF[name]}"), name)
    return placeholders_for("numba.extending", _LOWERING)(name)
