"""A CompileError shows the user's line, so its traceback needs none of prelit's frames."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from functools import wraps
from types import TracebackType
from typing import ParamSpec, TypeVar

from prelit_abi.errors import CompileError

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

_PARTS = "abi", "cache", "compiler", "cpu", "cuda", "llvm", "metal", "oneapi", "opencl"
_HIDDEN = {"prelit", *(f"prelit_{part}" for part in _PARTS), *sys.stdlib_module_names}


def hide_own_frames(error: BaseException) -> None:
    """Call this in an `except` clause. A bare `raise` there does not add its frame again."""
    if not isinstance(error, CompileError) or os.environ.get("PRELIT_TRACEBACK") == "full":
        return
    entries, entry = [], error.__traceback__
    while entry is not None:
        if str(entry.tb_frame.f_globals.get("__name__")).partition(".")[0] not in _HIDDEN:
            entries.append(entry)
        entry = entry.tb_next
    kept = None
    for entry in reversed(entries):
        kept = TracebackType(kept, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    error.__traceback__ = kept


def hiding_own_frames(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """For a public function that launches kernels."""

    @wraps(function)
    def call(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        try:
            return function(*arguments, **keywords)
        except CompileError as error:
            hide_own_frames(error)
            raise

    return call
