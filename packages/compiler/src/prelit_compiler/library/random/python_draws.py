"""The functions of Python's `random`. The commonest work natively on its generator's outputs."""

from __future__ import annotations

import math
import operator
import random
from functools import partial
from typing import Any

from prelit_abi import random_sources as sources
from prelit_compiler.frontend.conversions import cast
from prelit_compiler.frontend.exits import branch
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.instances import HAS_NUMBA_BOUNDARY
from prelit_compiler.frontend.tables import intrinsic, method
from prelit_compiler.library.random import asking
from prelit_compiler.library.random.normal_pairs import box_muller_normal, polar_gauss
from prelit_compiler.library.random.single_draws import is_int64
from prelit_compiler.library.random.source_routines import next_fraction, next_output
from prelit_compiler.types.numbers import INT, NUMBERS
from prelit_compiler.types.values import NONE, Typed, static

SPECIALISES = False

_SOURCE = static("random")
#: Within this, no difference of two bounds overflows.
_LIMIT = 1 << 62


def _gauss(mu: float = 0.0, sigma: float = 1.0) -> Any:
    return mu + box_muller_normal() * sigma


def _numbas_gauss(mu: float = 0.0, sigma: float = 1.0) -> Any:
    return mu + sigma * polar_gauss()


def _numbas_lognormal(mu: float, sigma: float) -> Any:
    return math.exp(_numbas_gauss(mu, sigma))


def _uniform(a: float, b: float) -> float:
    return a + (b - a) * next_fraction()


def _below(limit: int) -> int:
    """Take as many bits as the limit has, until they are less than it."""
    length = 1
    for step in (32, 16, 8, 4, 2, 1):
        length += step if limit >> (length + step - 1) else 0
    while True:
        bits = next_output()
        if length <= 32:
            bits >>= 32 - length
        else:
            bits |= next_output() >> (64 - length) << 32
        if bits < limit:
            return bits


def _choice(seq: Any) -> Any:
    if not len(seq):
        raise IndexError("Cannot choose from an empty sequence")
    return seq[_below(len(seq))]


def _shuffle(x: Any) -> None:
    for last in range(len(x) - 1, 0, -1):
        other = _below(last + 1)
        x[last], x[other] = x[other], x[last]


def _is_usual(first: int, end: int) -> bool:
    return -_LIMIT < first < end < _LIMIT


def _from_range(first: int, end: int, is_closed: bool) -> int:
    return first + _below(end - first + is_closed)


def _as_wide_int(bits: Any) -> int:
    return int(bits) & (2**64 - 1)


def _picked(population: Any, positions: Any) -> Any:
    return [population[int(position)] for position in positions]


#: The parameters of each function, in the form that `asking.bind` takes.
PARAMETERS = {
    "betavariate": "alpha beta",
    "choice": "seq",
    "choices": "population weights= * cum_weights= k=",
    "expovariate": "lambd=",
    "gammavariate": "alpha beta",
    "gauss": "mu= sigma=",
    "getrandbits": "k",
    "lognormvariate": "mu sigma",
    "normalvariate": "mu= sigma=",
    "paretovariate": "alpha",
    "randint": "a b",
    "random": "",
    "randrange": "start stop= step=",
    "sample": "population k * counts=",
    "seed": "a= version=",
    "shuffle": "x",
    "triangular": "low= high= mode=",
    "uniform": "a b",
    "vonmisesvariate": "mu kappa",
    "weibullvariate": "alpha beta",
}
_NATIVE: dict[str, Any] = {
    "random": next_fraction,
    "gauss": _gauss,
    "uniform": _uniform,
    "choice": _choice,
    "shuffle": _shuffle,
}
_NUMBAS: dict[str, Any] = {
    "gauss": _numbas_gauss,
    "normalvariate": _numbas_gauss,
    "lognormvariate": _numbas_lognormal,
}


@intrinsic
def _whole_number(frame: Frame, name: Typed, **arguments: Typed) -> Typed:
    ask_python = partial(asking.draw, frame, _SOURCE, name.object, arguments, INT)
    if "step" in arguments or not all(map(is_int64, arguments.values())):
        return ask_python()
    bounds = [cast(frame, arguments[key], INT) for key in sorted(arguments)]
    first, end = bounds if len(bounds) == 2 else (frame.apply(int), *bounds)
    is_closed = frame.apply(operator.eq, name, static("randint"))
    native = partial(frame.apply, _from_range, first, end, is_closed)
    drawn: Typed = branch(frame, frame.apply(_is_usual, first, end).leaf, native, ask_python)
    return drawn


def _call(name: str, frame: Frame, /, *given: Typed, **keywords: Typed) -> Typed:
    asking.require_sequential(frame, f"random.{name}")
    arguments = asking.bind(frame, name, PARAMETERS[name], given, keywords)
    if name in _NUMBAS and frame.setting(HAS_NUMBA_BOUNDARY):
        return frame.apply(_NUMBAS[name], **arguments)
    if name in _NATIVE:
        return frame.apply(_NATIVE[name], **arguments)
    if name in ("randint", "randrange"):
        return frame.apply(_whole_number, static(name), **arguments)
    if name == "seed":
        asking.perform(frame, _SOURCE, name, arguments)
        return NONE
    if name == "getrandbits":
        is_wide = arguments["k"].constant == 64
        element = NUMBERS["uint64"] if is_wide else INT
        bits = asking.draw(frame, _SOURCE, name, {}, element, 0, [arguments["k"]])
        return frame.apply(_as_wide_int, bits) if is_wide else bits
    if name in ("choices", "sample"):
        population = arguments.pop("population")
        if name == "sample" and population.type.python_class not in (list, tuple, range, str):
            raise frame.error(f"sample() takes a sequence, not {population.type}")
        request, source = asking.request(name, arguments), asking.in_python(frame, _SOURCE)
        values = request, source, frame.apply(len, population), *arguments.values()
        positions = asking.array_from(frame, NUMBERS["int64"], 1, sources.draw_positions, *values)
        return frame.apply(_picked, population, positions)
    return asking.draw(frame, _SOURCE, name, arguments, NUMBERS["float"])


for _name in PARAMETERS:
    method(getattr(random, _name))(partial(_call, _name))
