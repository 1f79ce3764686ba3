"""Convert float16, held as its bits, with integer instructions that every machine has."""

from __future__ import annotations

from prelit_llvm.builder import FunctionBuilder, Value, constant, element_of, reshaped

_INFINITY, _QUIET_NAN, _SIGN = 0x7C00, 0x7E00, 0x8000
_FRACTION_BITS, _BIAS = 10, 15


def from_half(b: FunctionBuilder, half: Value) -> Value:
    """Return the float32 of the same value."""
    integers, floats = reshaped(half.type, "i32"), reshaped(half.type, "float")
    bits = b.cast("zext", half, integers)
    magnitude = b.binary("and", bits, _SIGN - 1)
    moved = b.binary("shl", magnitude, 23 - _FRACTION_BITS)
    finite = b.compare("ult", magnitude, _INFINITY)
    normal = b.binary("add", moved, (127 - _BIAS) << 23)
    unsigned = b.select(finite, normal, b.binary("or", moved, 0xFF << 23))
    # No subnormal float32 may arise on the way: Apple's GPUs take those for zero.
    small = b.binary("fmul", b.cast("sitofp", magnitude, floats), 2.0**-24)
    is_small = b.compare("ult", magnitude, 1 << _FRACTION_BITS)
    unsigned = b.select(is_small, b.cast("bitcast", small, integers), unsigned)
    sign = b.binary("shl", b.binary("and", bits, _SIGN), 16)
    return b.cast("bitcast", b.binary("or", unsigned, sign), floats)


def to_half(b: FunctionBuilder, value: Value) -> Value:
    """Round a float32 or float64 once, to nearest with ties to even."""
    width, fraction, bias = (32, 23, 127) if element_of(value.type) == "float" else (64, 52, 1023)
    integers = reshaped(value.type, f"i{width}")
    size = b.intrinsic("fabs", value)
    bits = b.cast("bitcast", size, integers)
    dropped = fraction - _FRACTION_BITS
    odd = b.binary("and", b.binary("lshr", bits, dropped), 1)
    adjustment = (1 << dropped - 1) - 1 - (bias - _BIAS << fraction)
    half = b.binary("lshr", b.binary("add", b.binary("add", bits, adjustment), odd), dropped)
    # Added to this, a subnormal's last place becomes the sum's, so the addition does the rounding.
    anchor = constant(value.type, 2.0 ** (fraction - 24))
    total = b.cast("bitcast", b.binary("fadd", size, anchor), integers)
    subnormal = b.binary("sub", total, b.cast("bitcast", anchor, integers))
    half = b.select(b.compare("olt", size, 2.0**-14), subnormal, half)
    half = b.select(b.compare("olt", size, 2.0**16), half, _INFINITY)
    half = b.select(b.compare("ord", size, size), half, _QUIET_NAN)
    sign = b.binary("and", b.binary("lshr", b.cast("bitcast", value, integers), width - 16), _SIGN)
    return b.cast("trunc", b.binary("or", half, sign), reshaped(value.type, "i16"))
