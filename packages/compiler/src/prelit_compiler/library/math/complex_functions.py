"""`cmath`. As in `math`, a number keeps its precision, and a domain error gives NaN."""

from __future__ import annotations

import cmath
import math
from functools import partial
from typing import Any

import numpy as np

from prelit_compiler.frontend.conversions import cast, common_number, number_type
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.tables import intrinsic, method, routine
from prelit_compiler.library.scalars.primitives import from_parts
from prelit_compiler.types.numbers import COMPLEX, PYTHON_BOOL
from prelit_compiler.types.values import Typed

_UFUNCS = {
    **{
        name: name for name in ("cos", "cosh", "exp", "log10", "sin", "sinh", "sqrt", "tan", "tanh")
    },
    **{f"a{name}": f"arc{name}" for name in ("cos", "cosh", "sin", "sinh", "tan", "tanh")},
    **{name: name for name in ("isfinite", "isinf", "isnan")},
}


def _complex_of(frame: Frame, z: Typed) -> Typed:
    number = number_type(frame, z)
    return cast(frame, z, common_number(number, COMPLEX) if z.kind in "fc" else COMPLEX)


def _apply(ufunc: np.ufunc, frame: Frame, z: Typed, /) -> Typed:
    z = _complex_of(frame, z)
    result = frame.apply(ufunc, z)
    return cast(frame, result, PYTHON_BOOL if result.kind == "b" else number_type(frame, z))


_as_complex = intrinsic(_complex_of)
_logarithm = intrinsic(lambda frame, z: _apply(np.log, frame, z))

for _name, _ufunc in _UFUNCS.items():
    method(getattr(cmath, _name))(partial(_apply, getattr(np, _ufunc)))


@routine(cmath.log)
def _log(z: Any, base: Any = None) -> Any:
    return _logarithm(z) if base is None else _logarithm(z) / _logarithm(base)


@routine(cmath.phase)
def _phase(z: Any) -> Any:
    z = _as_complex(z)
    return math.atan2(z.imag, z.real)


@routine(cmath.polar)
def _polar(z: Any) -> Any:
    return abs(_as_complex(z)), cmath.phase(z)


@routine(cmath.rect)
def _rect(r: Any, phi: Any) -> Any:
    """Zero and infinity are not lost to a factor that is NaN or zero."""
    if not math.isfinite(phi) and (r == 0 or math.isinf(r)):
        real = math.fabs(r)
        return from_parts(real, real if r == 0 else real * math.nan)
    real = r * math.cos(phi)
    return from_parts(real, phi * math.copysign(1, r) if phi == 0 else r * math.sin(phi))


@routine(cmath.isclose)
def _isclose(a: Any, b: Any, *, rel_tol: Any = 1e-9, abs_tol: Any = 0.0) -> bool:
    if rel_tol < 0 or abs_tol < 0:
        raise ValueError("tolerances must be non-negative")
    if a == b or cmath.isinf(a) or cmath.isinf(b):
        return bool(a == b)
    return bool(abs(a - b) <= max(rel_tol * max(abs(a), abs(b)), abs_tol))
