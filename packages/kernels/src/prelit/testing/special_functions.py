"""The functions of `math` and NumPy that a back-end takes from its device's library."""

import math

import numpy as np
import pytest

from prelit.testing.group import COMPLEXES, FLOATS, ITEMS, Group, all_pairs, sample

# OpenCL allows up to 16 units in the last place, which is the loosest of the devices' promises.
_ULPS = 16


def _apply_each(functions):
    def apply(i, *arrays):
        results = ()
        for function in functions:
            if len(arrays) == 1:
                results += (function(arrays[0][i]),)
            else:
                results += (function(arrays[0][i], arrays[1][i]),)
        return results

    return apply


def _between(low, high, dtype):
    return np.linspace(low, high, ITEMS).astype(dtype)


class SpecialFunctions(Group):
    @pytest.mark.parametrize("dtype", FLOATS)
    def test_special_functions_of_any_real_number(self, dtype):
        circular = (math.sin, math.cos, math.tan, math.atan, math.degrees, math.radians)
        hyperbolic = (math.sinh, math.cosh, math.tanh, math.asinh)
        others = (math.exp, math.exp2, math.expm1, math.cbrt, math.erf, math.erfc, math.fabs)
        apply = _apply_each(circular + hyperbolic + others)
        self.check(apply, _between(-2.4, 2.5, dtype), dtype=dtype, ulps=_ULPS)

    @pytest.mark.parametrize("dtype", FLOATS)
    def test_special_functions_of_limited_domains(self, dtype):
        def apply(i, large, unit):
            x, u = large[i], unit[i]
            logarithms = (math.log(x), math.log2(x), math.log10(x), math.log1p(u), math.log(x, 3))
            inverses = (math.asin(u), math.acos(u), math.atanh(u), math.acosh(x))
            return (*logarithms, *inverses, math.sqrt(x), math.gamma(x), math.lgamma(x))

        large, unit = _between(3, 8, dtype), _between(-0.9, 0.95, dtype)
        self.check(apply, large, unit, dtype=dtype, ulps=_ULPS)

    @pytest.mark.parametrize("dtype", FLOATS)
    def test_special_functions_of_two_arguments(self, dtype):
        functions = (math.atan2, math.hypot, math.pow, math.fmod, math.remainder, np.logaddexp)
        values = np.array([0.25, 0.7, 1.0, 2.5, 4.0], dtype)
        self.check(_apply_each(functions), *all_pairs(values), dtype=dtype, ulps=_ULPS)

    @pytest.mark.parametrize("dtype", FLOATS)
    def test_special_functions_that_are_exact(self, dtype):
        def apply(i, x, y):
            a, b = x[i], y[i]
            rounded = (np.floor(a), np.ceil(a), np.trunc(a), np.rint(a), np.copysign(a, b))
            classes = (math.isnan(a), math.isinf(a), math.isfinite(a), np.signbit(a))
            extremes = (np.minimum(a, b), np.maximum(a, b), np.fmin(a, b), np.fmax(a, b))
            return (*rounded, *classes, *extremes, *np.modf(a), np.ldexp(a, 3), np.frexp(a)[0])

        values = np.array([-0.0, 0.5, -0.5, 1.5, 2.5, -7.25, np.inf, -np.inf, np.nan], dtype)
        self.check(apply, *all_pairs(values), dtype=dtype)

    def test_special_functions_outside_their_domains_do_not_trap(self):
        def apply(i, zeros):
            x = zeros[i]
            return math.log(x), math.log(x - 1), math.asin(x + 2), math.exp(x + 1000), math.gamma(x)

        expected = [-np.inf, np.nan, np.nan, np.inf, np.inf]
        self.check(apply, np.zeros(ITEMS, np.float32), dtype=np.float32, expected=expected)

    def test_special_functions_keep_the_dtype(self):
        def apply(i, data):
            x = data[i]
            return isinstance(math.sin(x), np.float32), isinstance(math.hypot(x, 2.0), np.float32)

        self.check(apply, sample(np.float32), expected=[True, True])

    def test_special_functions_of_integers(self):
        def apply(i, data):
            n = int(data[i])
            counts = (math.factorial(i % 21), math.comb(i, 5), math.perm(i, 3), math.isqrt(i << 50))
            return (*counts, math.gcd(n, i), math.lcm(n, i), np.bitwise_count(data[i]), np.sign(n))

        self.check(apply, sample())

    @pytest.mark.parametrize("dtype", COMPLEXES)
    def test_special_functions_of_complex_numbers(self, dtype):
        functions = (np.sqrt, np.exp, np.log, np.sin, np.cos, np.tan, np.sinh, np.cosh, np.tanh)
        real, imaginary = all_pairs(np.array([-2.0, -0.4, 0.3, 1.2, 2.5]))
        data = (real + 1j * imaginary).astype(dtype)
        self.check(_apply_each(functions), data, dtype=dtype, ulps=2 * _ULPS)
