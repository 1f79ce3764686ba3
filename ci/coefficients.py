"""Derive the constants of the elementary functions, and write them into the compiler.

Run `python ci/coefficients.py` after changing anything here; a test checks that you did.
"""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Iterator
from pathlib import Path

import mpmath as mp
import numpy as np

OUTPUT = (
    Path(__file__).parents[1]
    / "packages/compiler/src/prelit_compiler/library/math/elementary/coefficients.py"
)
HEADER = '''"""Constants for each width of float. Written by ci/coefficients.py: do not edit.

A polynomial starts with its constant term. A number is a sum of parts, the largest first.
"""

# fmt: off
'''
PRECISIONS = {32: 24, 64: 53}
LARGEST_EXPONENTS = {32: 127, 64: 1023}
NODES = 48

#: The meaning, and the numbers for a width.
Entry = tuple[str, Callable[[int], list[mp.mpf]]]


def rounded(value: mp.mpf, width: int) -> mp.mpf:
    with mp.workprec(PRECISIONS[width]):
        return +value


def number(meaning: str, value: mp.mpf, count: int = 2) -> Entry:
    def parts(width: int) -> list[mp.mpf]:
        found: list[mp.mpf] = []
        for _ in range(count):
            found.append(rounded(value - sum(found), width))
        return found

    return meaning, parts


def polynomial(
    meaning: str,
    function: Callable[[mp.mpf], mp.mpf],
    low: float,
    high: float,
    tolerance: float | None = None,
    degree: int | None = None,
) -> Entry:
    """A Chebyshev series, cut at `degree` or where the rest is below `tolerance` / 2^precision."""
    middle, radius = (mp.mpf(high) + low) / 2, (mp.mpf(high) - low) / 2
    cosines = [mp.cospi(mp.mpf(step) / (2 * NODES)) for step in range(4 * NODES)]
    values = [function(middle + radius * cosines[2 * node + 1]) for node in range(NODES)]
    series = [
        mp.fdot(values, [cosines[order * (2 * node + 1) % (4 * NODES)] for node in range(NODES)])
        * (2 if order else 1)
        / NODES
        for order in range(NODES)
    ]

    def coefficients(width: int) -> list[mp.mpf]:
        count = 1 + (degree or 0)
        while tolerance and sum(map(abs, series[count:])) > mp.ldexp(tolerance, -PRECISIONS[width]):
            count += 1
        variable = np.polynomial.Polynomial([-middle / radius, 1 / radius])
        total = sum(map(lambda basis, weight: basis * weight, chebyshev(variable), series[:count]))
        return [rounded(each, width) for each in total.coef]

    return f"{meaning}, from {low:.4g} to {high:.4g}", coefficients


def chebyshev(variable: np.polynomial.Polynomial) -> Iterator[np.polynomial.Polynomial]:
    current, following = variable**0, variable
    while True:
        yield current
        current, following = following, 2 * variable * following - current


def of_square(function: Callable[[mp.mpf], mp.mpf]) -> Callable[[mp.mpf], mp.mpf]:
    return lambda square: function(mp.sqrt(square))


def digits_of_two_over_pi(width: int) -> list[mp.mpf]:
    precision = PRECISIONS[width]
    count = (LARGEST_EXPONENTS[width] - precision - 1) // precision + 5
    with mp.workprec(precision * (count + 2)):
        return [
            mp.floor(mp.ldexp(2 / mp.pi, precision * (place + 1))) % 2**precision
            for place in range(count)
        ]


def scaled_erfc(t: mp.mpf) -> mp.mpf:
    x = 3 * (1 + t) / (1 - t)
    return (1 + 2 * x) * mp.exp(x * x) * mp.erfc(x) - 1


def stirling(u: mp.mpf) -> mp.mpf:
    x = 1 / u
    return x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)


def entries() -> dict[str, Entry]:
    return {
        "LN2": number("log(2)", mp.log(2)),
        "LOG2_E": number("1 / log(2)", 1 / mp.log(2)),
        "LOG10_E": number("1 / log(10)", 1 / mp.log(10)),
        "TWO_THIRDS": number("2 / 3", mp.mpf(2) / 3),
        "HALF_PI": number("pi / 2", mp.pi / 2, 3),
        "STIRLING_OFFSET": number("(log(2 pi) - 1) / 2", (mp.log(2 * mp.pi) - 1) / 2),
        "TWO_OVER_PI": ("The digits of 2 / pi, in base 2^precision", digits_of_two_over_pi),
        "EXP": polynomial(
            "(exp(x) - 1 - x) / x^2", lambda x: (mp.expm1(x) - x) / x**2, -0.3467, 0.3467, 0.2
        ),
        "LOG": polynomial(
            "(2 atanh(x) - 2 x) / x^3 in x^2",
            of_square(lambda x: 2 * (mp.atanh(x) - x) / x**3),
            *(0, 0.02944, 4),
        ),
        "PRECISE_LOG": polynomial(
            "(2 atanh(x) - 2 x - 2 x^3 / 3) / x^5 in x^2",
            of_square(lambda x: 2 * (mp.atanh(x) - x - x**3 / 3) / x**5),
            *(0, 0.02944, 0.3),
        ),
        "SIN": polynomial(
            "(sin(x) - x) / x^3 in x^2", of_square(lambda x: (mp.sin(x) - x) / x**3), 0, 0.64, 0.1
        ),
        "COS": polynomial(
            "(cos(x) - 1) / x^2 in x^2", of_square(lambda x: (mp.cos(x) - 1) / x**2), 0, 0.64, 0.1
        ),
        "SIN_PI": polynomial(
            "(sin(pi x) / pi - x) / x^3 in x^2",
            of_square(lambda x: (mp.sinpi(x) / mp.pi - x) / x**3),
            *(0, 0.25, 0.2),
        ),
        "ASIN": polynomial(
            "(asin(x) - x) / x^3 in x^2", of_square(lambda x: (mp.asin(x) - x) / x**3), 0, 0.25, 0.3
        ),
        "ATAN": polynomial(
            "(atan(x) - x) / x^3 in x^2", of_square(lambda x: (mp.atan(x) - x) / x**3), 0, 1, 0.2
        ),
        "CBRT": polynomial("Roughly cbrt(x)", mp.cbrt, 0.35, 2.83, degree=7),
        "ERF": polynomial(
            "erf(x) / x - 1 in x^2", of_square(lambda x: mp.erf(x) / x - 1), 0, 1, 0.1
        ),
        "ERFC": polynomial(
            "(1 + 2 x) exp(x^2) erfc(x) - 1 in (x - 3) / (x + 3)", scaled_erfc, -0.715, 0.807, 0.2
        ),
        "STIRLING": polynomial(
            "x times what Stirling's formula leaves of lgamma(x), in 1 / x^2",
            of_square(stirling),
            *(0, 1 / 64, 0.02),
        ),
        "LGAMMA_AT_1": polynomial(
            "lgamma(1 + x) / x", lambda x: mp.loggamma(1 + x) / x, -0.25, 0.25, 0.1
        ),
        "LGAMMA_AT_2": polynomial(
            "lgamma(2 + x) / x", lambda x: mp.loggamma(2 + x) / x, -0.25, 0.25, 0.1
        ),
    }


def source() -> str:
    lines = [HEADER]
    with mp.workprec(256):
        for name, (meaning, numbers) in entries().items():
            lines += [f"#: {meaning}", f"{name} = {{"]
            for width in PRECISIONS:
                text = ", ".join(str(np.dtype(f"float{width}").type(x)) for x in numbers(width))
                lines += textwrap.wrap(
                    f"{width}: ({text}),", 100, initial_indent=" " * 4, subsequent_indent=" " * 9
                )
            lines.append("}")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    OUTPUT.write_text(source())
