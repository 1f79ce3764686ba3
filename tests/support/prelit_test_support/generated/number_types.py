"""The types of numbers in kernels, their edge values, and what operators make of them."""

import math
import operator

import numpy as np

SIGNED = (np.int8, np.int16, np.int32, np.int64)
INTEGERS = (*SIGNED, np.uint8, np.uint16, np.uint32, np.uint64)
FLOATS = (np.float16, np.float32, np.float64)
REALS = (np.bool_, *INTEGERS, *FLOATS)
COMPLEXES = (np.complex64, np.complex128)
WEAK = (bool, int, float, complex)
TYPES = (*REALS, *COMPLEXES, *WEAK)

COMPARISONS = (operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne)


def spell(cls):
    """The type's name in a kernel's text."""
    return cls.__name__ if cls in WEAK else "np.bool_" if cls is np.bool_ else f"np.{cls.__name__}"


def kind(cls):
    return np.dtype(cls).kind


def edge_values(cls):
    if kind(cls) == "b":
        values = [False, True]
    elif kind(cls) in "iu":
        limits = np.iinfo(cls)
        values = [0, 1, 2, 3, 7, -1, -2, -7, limits.bits - 1, limits.bits, 100]
        values += [limits.min, limits.min + 1, limits.max, limits.max // 2 + 1, 2**53 + 1]
        values += [128, 256, -129, 2**31] if cls is int else []
        values = [value for value in dict.fromkeys(values) if limits.min <= value <= limits.max]
    elif kind(cls) == "f":
        limits = np.finfo(cls)
        values = [0.0, -0.0, 1.0, -1.0, 0.1, 0.5, -2.5, 3.0, -7.0, math.inf, -math.inf, math.nan]
        values += [limits.max, limits.smallest_subnormal, -limits.smallest_normal]
        values += [2.0**53, 2.0**63] if cls is not np.float16 else []
    else:
        values = [0j, complex(-0.0, -0.0), 1, -1j, 2, -2.5 + 0.5j, 3 - 4j, 3 + 0.1j, 2.0**53]
        values += [complex(math.inf, 1), complex(1, -math.inf), complex(math.nan, 0)]
    return [cls(value) for value in values]


def within_64_bits(result):
    if any(
        type(x) is int and not -(2**63) <= x < 2**63 for x in np.ravel(np.array(result, object))
    ):
        raise OverflowError
    return result


def _on_python_ints(function, *operands):
    first, last = operands[0], operands[-1]
    if function is operator.pow and last < 0:
        raise ValueError
    grows = {operator.pow: abs(first) > 1, operator.lshift: first != 0}.get(function)
    if grows and last > 64:
        raise OverflowError
    if function is operator.truediv and last:  # both are rounded first
        return float(first) / float(last)
    return within_64_bits(function(*operands))


def apply_operator(function, *operands):
    """What a kernel computes: NumPy's scalar result, Python's on ints, else that of the dtypes."""
    if any(type(operand) not in WEAK for operand in operands):
        if tuple(map(type, operands)) == (complex, np.float64):
            # Python's complex would take the float64 for a float, and NumPy would not be asked.
            operands = np.complex128(operands[0]), operands[1]
        return function(*operands)
    if function in COMPARISONS:
        return function(*operands)
    if all(isinstance(operand, int) for operand in operands):
        return _on_python_ints(function, *operands)
    typical = function(*(type(operand)(1) for operand in operands))
    widened = [np.int64(each) if type(each) is bool else np.array(each)[()] for each in operands]
    result = function(*widened)
    if isinstance(result, tuple):
        return tuple(type(typical[0])(part) for part in result)
    return type(typical)(result)
