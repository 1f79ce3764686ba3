"""The conformance tests that reach `math` operations, on a target that has none of its own."""

from prelit.testing.arithmetic import Arithmetic
from prelit.testing.special_functions import SpecialFunctions

from .without_math import BACKEND


class TestWithoutMath(Arithmetic, SpecialFunctions):
    backend = BACKEND
