"""`fmod` in a few instructions, for all but huge quotients, infinities and NaN.

The rounded quotient's whole part is the true one, or one more. Either way the rest is a float, so
one fused multiply-add gives it exactly.
"""

from __future__ import annotations

from collections.abc import Callable

from prelit_compiler.targets.cpu.emitter import Emitter
from prelit_llvm.builder import Value, element_of, lanes_of

#: Below these, floats lie closer together than whole numbers do.
_LARGEST_QUOTIENTS = {"float": float(1 << 23), "double": float(1 << 52)}


def quick_fmod(
    emitter: Emitter, dividend: Value, divisor: Value, call_library: Callable[[], Value]
) -> Value:
    b = emitter.b
    size, unit = b.intrinsic("fabs", dividend), b.intrinsic("fabs", divisor)
    quotient = b.intrinsic("trunc", b.binary("fdiv", size, unit))
    is_large = b.compare("uge", quotient, _LARGEST_QUOTIENTS[element_of(dividend.type)])
    is_rare = b.binary("or", is_large, b.compare("oeq", unit, float("inf")))
    is_usual = emitter.in_no_lane(is_rare) if lanes_of(size.type) else b.binary("xor", is_rare, 1)

    def inline() -> Value:
        rest = b.intrinsic("fma", b.emit(size.type, f"fneg {quotient}"), unit, size)
        rest = b.select(b.compare("olt", rest, 0.0), b.binary("fadd", rest, unit), rest)
        return b.intrinsic("copysign", rest, dividend)

    result = b.choose(is_usual, inline, lambda: emitter.cold(call_library))
    assert result is not None
    return result
