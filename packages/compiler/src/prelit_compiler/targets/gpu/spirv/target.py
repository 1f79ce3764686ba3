"""SPIR-V as a target, in OpenCL's dialect, which Level Zero takes too."""

from __future__ import annotations

from collections.abc import Sequence

from prelit_abi.artefact import Binary
from prelit_compiler.ir.scalars import FLOAT32, Scalar
from prelit_compiler.targets.arithmetic import INTRINSICS
from prelit_compiler.targets.gpu.common.primitives import LOCAL_POINTER
from prelit_compiler.targets.gpu.common.target import GPUTarget
from prelit_compiler.targets.gpu.common.validation import validate
from prelit_compiler.targets.gpu.spirv.conditions import select_for_logical_or
from prelit_compiler.targets.gpu.spirv.conversions import hide_integer_conversions
from prelit_compiler.targets.gpu.spirv.labels import with_fresh_labels
from prelit_llvm.builder import FunctionBuilder, Module, Value, constant
from prelit_llvm.ir.printer import print_module
from prelit_llvm.ir.reader import read_module
from prelit_llvm.machine import TargetModule

NO_FLOAT64 = "no-float64"

_TRIPLE = "spirv64v1.2-unknown-unknown"
_MANGLED = {"float": "f", "double": "d", "i32": "i", "i64": "l"}
_POSITIONS = {"item": "get_local_id", "group": "get_group_id"}
_LIBRARY = {
    *("acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cbrt", "cos", "cosh", "erf"),
    *("erfc", "exp", "exp2", "expm1", "fmod", "hypot", "lgamma", "log", "log10", "log1p", "log2"),
    *("nextafter", "pow", "remainder", "sin", "sinh", "tan", "tanh", "tgamma"),
}
_ATOMICS = {
    "add": "IAdd",
    "sub": "ISub",
    "and": "And",
    "or": "Or",
    "xor": "Xor",
    "exchange": "Exchange",
}
# SPIR-V's scopes and memory semantics.
_DEVICE, _WORKGROUP = constant("i32", 1), constant("i32", 2)
_RELAXED, _FENCE_LOCAL_AND_GLOBAL = constant("i32", 0), constant("i32", 0x310)


class SPIRVTarget(GPUTarget):
    """A sub-group is one item here: the real ones are optional, and their size is the driver's."""

    def __init__(self, backend: str, variant: str | None) -> None:
        if variant not in (None, NO_FLOAT64):
            raise ValueError(
                f"there is no target '{backend}:{variant}'; "
                f"choose from {backend}, {backend}:{NO_FLOAT64}"
            )
        self.name = f"{backend}:{variant}" if variant else backend
        if variant:
            self.weak_float = FLOAT32

    def begin(self, module: Module, block_words: int, has_local_memory: bool) -> FunctionBuilder:
        b = super().begin(module, block_words, has_local_memory)
        b.convention, b.attributes = "spir_kernel", "nounwind convergent"
        return b

    def position(self, b: FunctionBuilder, name: str, axis: int) -> Value:
        return _built_in(b, "i64", _POSITIONS[name], constant("i32", axis), types="j")

    def barrier(self, b: FunctionBuilder) -> None:
        operands = _WORKGROUP, _WORKGROUP, _FENCE_LOCAL_AND_GLOBAL
        _built_in(b, "void", "__spirv_ControlBarrier", *operands)

    def compare_and_swap(
        self, b: FunctionBuilder, pointer: Value, expected: Value, new: Value
    ) -> Value:
        return _atomic(b, "CompareExchange", pointer, _RELAXED, new, expected)

    def atomic(
        self, b: FunctionBuilder, name: str, scalar: Scalar, pointer: Value, value: Value
    ) -> Value | None:
        if scalar.kind == "f":  # they need extensions
            return None
        if name in ("min", "max"):
            sign = "U" if scalar.kind == "u" else "S"
            return _atomic(b, sign + name.title(), pointer, value)
        return _atomic(b, _ATOMICS[name], pointer, value)

    def has_math(self, name: str, scalar: Scalar) -> bool:
        return name in _LIBRARY or name in INTRINSICS

    def math(self, b: FunctionBuilder, name: str, operands: Sequence[Value]) -> Value:
        if name in INTRINSICS:
            return super().math(b, name, operands)
        return _built_in(b, operands[0].type, name, *operands)

    def optimise(self, llvm: str) -> TargetModule:
        program = TargetModule(llvm, _TRIPLE, "", effort=0)
        # The driver optimises. LLVM's other passes make what SPIR-V lacks, such as i65.
        program.run_passes("sroa", "aggressive_dce", "simplify_cfg")
        module = read_module(program.text())
        validate(module, self.name)
        hide_integer_conversions(module)
        select_for_logical_or(module)
        module.triple = module.data_layout = ""
        return TargetModule(print_module(module), _TRIPLE, "", effort=0)

    def generate(self, program: TargetModule) -> Binary:
        text = program.text()

        def attempt() -> bytes:  # a target machine crashes if it is used twice
            return TargetModule(text, _TRIPLE, "", effort=0).object_code()

        return Binary(with_fresh_labels(attempt, self.name))


def _atomic(b: FunctionBuilder, name: str, pointer: Value, *operands: Value) -> Value:
    type_, is_local = operands[-1].type, pointer.type == LOCAL_POINTER
    types = f"PU3AS{3 if is_local else 1}{_MANGLED[type_]}ii"
    types += "".join(_MANGLED[operand.type] for operand in operands)
    scope = _WORKGROUP if is_local else _DEVICE
    arguments = pointer, scope, _RELAXED, *operands
    return _built_in(b, type_, f"__spirv_Atomic{name}", *arguments, types=types)


def _built_in(
    b: FunctionBuilder, result: str, name: str, *arguments: Value, types: str = ""
) -> Value:
    """LLVM's back-end knows built-ins by their names as C++ mangles them."""
    types = types or "".join(_MANGLED[argument.type] for argument in arguments)
    symbol, parameters = f"_Z{len(name)}{name}{types}", ", ".join(x.type for x in arguments)
    effects = "convergent" if name.startswith("__spirv") else "willreturn memory(none)"
    b.module.declarations[symbol] = (
        f"declare spir_func {result} @{symbol}({parameters}) nounwind {effects}"
    )
    return b.call(result, symbol, *arguments, flags="spir_func ")
