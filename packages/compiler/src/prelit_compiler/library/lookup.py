"""Infer the routines that passes and targets call: those for mathematics, and the runtime's."""

from __future__ import annotations

from functools import cache
from importlib import import_module
from types import FunctionType

from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.inference import Inference
from prelit_compiler.frontend.instances import Instance
from prelit_compiler.frontend.recorder import Recorder
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.nodes import FunctionIR, Value
from prelit_compiler.ir.scalars import Scalar
from prelit_compiler.library.catalogue import BUILT_IN_TABLES
from prelit_compiler.library.math import elementary
from prelit_compiler.library.math.elementary.primitives import PRIMITIVES
from prelit_compiler.syntax.sites import Site
from prelit_compiler.types.base import Type
from prelit_compiler.types.heap import ADDRESS_TYPE
from prelit_compiler.types.numbers import INT, NUMBERS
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


_MEMORY = "prelit_compiler.library.memory"
#: The types that each routine of the runtime takes, as a target calls it.
_RUNTIME = {
    "add_to_error": (ADDRESS_TYPE, ADDRESS_TYPE),
    "break_cycles": (),
    "release": (ADDRESS_TYPE,),
    "try_allocate": (INT, INT, INT),
}


def typed_routine(name: str, *operands: Scalar) -> FunctionIR:
    """The routine that stands in for a function of C's mathematical library."""
    routine = getattr(import_module(f"{elementary.__name__}.{MODULES[name]}"), name)
    return _infer(routine, *(_NUMBERS[each] for each in operands)).function


def runtime_routine(name: str) -> FunctionIR:
    import_module(f"{_MEMORY}.methods")  # which has those of its parameters' class
    routine = getattr(import_module(f"{_MEMORY}.runtime_routines"), name)
    (call,) = (x for x in _infer(routine, *_RUNTIME[name]).function.body if x.opcode is op.CALL)
    return call.callee


@cache
def _infer(routine: FunctionType, *types: Type) -> Instance:
    """Return a function that calls it. That keeps its instances alive, for others to share."""
    # No edge leads to the routine, so it is built-in code, and the same for every compile.
    inference = Inference(Recorder(None, ()), (), [PRIMITIVES, *BUILT_IN_TABLES])
    scope = inference.scope_of(None, routine)
    inference.definition_site = Site(scope.source, scope.node)
    frame = Frame(inference, scope, None)
    arguments = [Typed(each, map(Value, each.scalars)) for each in types]
    function = frame.function
    function.parameters = [leaf for argument in arguments for leaf in argument.leaves]
    result = frame.apply(routine, *arguments)
    function.end.parameters = [Value(leaf.type) for leaf in result.leaves]
    frame.ir.jump(function.end, result.leaves)
    return frame.instance
