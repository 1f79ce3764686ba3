"""Find the routine for a `math` operation, and infer it."""

from __future__ import annotations

from functools import cache
from importlib import import_module

from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.inference import Inference
from prelit_compiler.frontend.instances import Instance
from prelit_compiler.frontend.recorder import Recorder
from prelit_compiler.ir.nodes import FunctionIR, Value
from prelit_compiler.ir.scalars import Scalar
from prelit_compiler.library.catalogue import BUILT_IN_TABLES
from prelit_compiler.library.math import elementary
from prelit_compiler.library.math.elementary.primitives import PRIMITIVES
from prelit_compiler.syntax.sites import Site
from prelit_compiler.types.numbers import NUMBERS
from prelit_compiler.types.values import Typed

_FAMILIES = {
    "circular": "sin cos tan",
    "complexes": "cexp clog cpow csqrt csin ccos ctan csinh ccosh ctanh",
    "error_functions": "erf erfc",
    "exponentials": "exp exp2 expm1",
    "gamma": "lgamma tgamma",
    "hyperbolic": "sinh cosh tanh asinh acosh atanh",
    "inverse_circular": "asin acos atan atan2",
    "logarithms": "log log2 log10 log1p",
    "powers": "pow cbrt hypot",
    "remainders": "fmod remainder",
    "representation": "ldexp logb nextafter",
}
#: The module that has the routine for each function.
MODULES = {name: module for module, names in _FAMILIES.items() for name in names.split()}
_NUMBERS = {NUMBERS[name].scalar: NUMBERS[name] for name in ("float32", "float64", "int32")}


def typed_routine(name: str, *operands: Scalar) -> FunctionIR:
    return _infer(name, *operands).function


@cache
def _infer(name: str, *operands: Scalar) -> Instance:
    """The instance keeps those of its helpers alive, for other routines to share."""
    routine = getattr(import_module(f"{elementary.__name__}.{MODULES[name]}"), name)
    # No edge leads to the routine, so it is built-in code, and the same for every compile.
    inference = Inference(Recorder(None, ()), 0, (), [PRIMITIVES, *BUILT_IN_TABLES])
    scope = inference.scope_of(None, routine)
    inference.definition_site = Site(scope.source, scope.node)
    frame = Frame(inference, scope, None)
    function = frame.function
    function.parameters = [Value(scalar) for scalar in operands]
    result = frame.apply(routine, *(Typed(_NUMBERS[x.type], [x]) for x in function.parameters))
    function.end.parameters = [Value(leaf.type) for leaf in result.leaves]
    frame.ir.jump(function.end, result.leaves)
    return frame.instance
