"""The methods of `Generator` and `RandomState`, and the functions of `np.random`."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from prelit_abi.random_sources import FUNCTIONS
from prelit_compiler.frontend.attributes import bound_method, get_attribute
from prelit_compiler.frontend.conversions import cast
from prelit_compiler.frontend.exits import branch
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.tables import intrinsic, method
from prelit_compiler.frontend.updates import note_change
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.scalars import OBJECT
from prelit_compiler.library.boundary.boxing_routines import box, new_reference
from prelit_compiler.library.boundary.calling import held_object
from prelit_compiler.library.memory.primitives import as_address
from prelit_compiler.library.random import single_draws
from prelit_compiler.library.random.asking import bind, draw, perform, require_sequential
from prelit_compiler.library.random.single_draws import is_int64
from prelit_compiler.types.arrays import Array, Element
from prelit_compiler.types.heap import List, RandomSource, Source
from prelit_compiler.types.numbers import INT, NUMBERS, Number
from prelit_compiler.types.values import NONE, Typed, compound, literal, static, weak_int

Arguments = dict[str, Typed]

_FLOAT, _FLOAT64, _INT64 = NUMBERS["float"], NUMBERS["float64"], NUMBERS["int64"]
_LOCATED = "loc=0 scale=1"
#: The parameters that are broadcast together, with their defaults. `size` follows them.
_REAL = {
    **dict.fromkeys(["gumbel", "laplace", "logistic", "normal"], _LOCATED),
    **dict.fromkeys(["pareto", "power", "weibull"], "a"),
    **dict.fromkeys(["random", "standard_cauchy", "standard_exponential", "standard_normal"], ""),
    "beta": "a b",
    "chisquare": "df",
    "exponential": "scale=1",
    "f": "dfnum dfden",
    "gamma": "shape scale=1",
    "lognormal": "mean=0 sigma=1",
    "noncentral_chisquare": "df nonc",
    "noncentral_f": "dfnum dfden nonc",
    "rayleigh": "scale=1",
    "standard_gamma": "shape",
    "standard_t": "df",
    "triangular": "left mode right",
    "uniform": "low=0 high=1",
    "vonmises": "mu kappa",
    "wald": "mean scale",
}
_WHOLE = {
    "binomial": "n p",
    "geometric": "p",
    "hypergeometric": "ngood nbad nsample",
    "logseries": "p",
    "negative_binomial": "n p",
    "poisson": "lam=1",
    "zipf": "a",
}
_DISTRIBUTIONS = _REAL | _WHOLE
#: What a `Generator` takes after `size`.
_OPTIONS = {
    **dict.fromkeys(["random", "standard_gamma", "standard_normal"], "dtype= out="),
    "standard_exponential": "dtype= method= out=",
}


def _is_legacy(source: Typed) -> bool:
    return source.type.python_class is not np.random.Generator


def _given(arguments: Arguments, name: str) -> Typed | None:
    value = arguments.get(name, NONE)
    return None if value.object is None else value


def _as_array(frame: Frame, value: Typed) -> Array:
    type_ = frame.apply(np.asarray, value).type
    assert isinstance(type_, Array)
    return type_


def _rank(frame: Frame, value: Typed | None) -> int:
    if value is None or isinstance(value.type, Number):
        return 0
    rank: int = frame.apply(np.ndim, value).constant
    return rank


def _rank_of_size(frame: Frame, size: Typed) -> int:
    return len(size.members) if size.kind == "tuple" else 1


def _result_rank(frame: Frame, arguments: Arguments, *broadcast: str) -> int:
    if size := _given(arguments, "size"):
        return _rank_of_size(frame, size)
    return max((_rank(frame, _given(arguments, name)) for name in broadcast), default=0)


def _element(frame: Frame, arguments: Arguments, default: Number) -> Element:
    dtype = _given(arguments, "dtype")
    if dtype is None:
        return default
    return _as_array(frame, frame.apply(np.empty, weak_int(0), dtype)).element


def _distribution(frame: Frame, source: Typed, name: str, arguments: Arguments) -> Typed:
    if out := _given(arguments, "out"):
        return _change(frame, source, name, arguments, out)
    words = [word.partition("=") for word in _DISTRIBUTIONS[name].split()]
    values = {key: arguments.get(key) or literal(float(default)) for key, _, default in words}
    element = _element(frame, arguments, _INT64 if name in _WHOLE else _FLOAT64)
    if (rank := _result_rank(frame, arguments, *values)) or _given(arguments, "size"):
        return draw(frame, source, name, arguments, element, rank)
    result = INT if name in _WHOLE else _FLOAT

    def ask_numpy() -> Typed:  # it gives a Python number, whatever the dtype
        return draw(frame, source, name, arguments, result)

    is_native = name in (
        single_draws.LEGACY_DRAWS if _is_legacy(source) else ("random", *FUNCTIONS)
    )
    is_native &= element in (_FLOAT64, result) or name in _WHOLE
    is_native &= all(x.kind == "f" or is_int64(x) for x in values.values())
    if not is_native or "method" in arguments or (name == "binomial" and values["n"].kind == "f"):
        return ask_numpy()
    drawn: Typed = branch(frame, *single_draws.real(frame, source, name, values, result), ask_numpy)
    return drawn


def _integers(frame: Frame, source: Typed, name: str, arguments: Arguments) -> Typed:
    element = _element(frame, arguments, _INT64)
    if (rank := _result_rank(frame, arguments, "low", "high")) or _given(arguments, "size"):
        return draw(frame, source, name, arguments, element, rank)
    cls = arguments.get("dtype", static(int if _is_legacy(source) else np.int64)).object
    result = NUMBERS[cls.__name__] if cls is int or cls is bool else element
    ask_numpy = partial(draw, frame, source, name, arguments, result)
    high, endpoint = _given(arguments, "high"), arguments.get("endpoint", literal(False))
    bounds = (arguments["low"], high) if high else (weak_int(0), arguments["low"])
    if element != _INT64 or endpoint.constant is None or not all(map(is_int64, bounds)):
        return ask_numpy()
    first, end = (cast(frame, bound, INT).leaf for bound in bounds)

    def native() -> Typed:
        last = end if endpoint.constant else frame.ir.binary(op.SUBTRACT, end, 1)
        operands = weak_int(first), weak_int(last), literal(_is_legacy(source))
        return Typed(result, frame.apply(single_draws.bounded, source, *operands).leaves)

    drawn: Typed = branch(frame, frame.ir.binary(op.LESS, first, end), native, ask_numpy)
    return drawn


def _choice(frame: Frame, source: Typed, name: str, arguments: Arguments) -> Typed:
    population, rank = arguments["a"], _result_rank(frame, arguments)
    is_count = isinstance(population.type, Number)
    array = None if is_count else _as_array(frame, population)
    element = array.element if array else _INT64 if _given(arguments, "size") else INT
    rank += max(array.rank - 1, 0) if array else 0
    ask_numpy = partial(draw, frame, source, name, arguments, element, rank)
    is_vector = isinstance(population.type, Array) and population.type.rank == 1
    is_plain = (is_vector and isinstance(element, Number)) or is_int64(population)
    if len(arguments) > 1 or not is_plain:
        return ask_numpy()
    count = cast(frame, population, INT) if is_count else frame.apply(len, population)

    def native() -> Typed:
        last = weak_int(frame.ir.binary(op.SUBTRACT, count.leaf, 1))
        operands = weak_int(0), last, literal(_is_legacy(source))
        position = frame.apply(single_draws.bounded, source, *operands)
        return position if is_count else frame.apply(operator.getitem, population, position)

    is_valid = frame.apply(operator.gt, count, weak_int(0)).leaf
    drawn: Typed = branch(frame, is_valid, native, ask_numpy)
    return drawn


def _permutation(frame: Frame, source: Typed, name: str, arguments: Arguments) -> Typed:
    if out := _given(arguments, "out"):
        return _change(frame, source, name, arguments, out)
    values, others = arguments["x"], {k: x for k, x in arguments.items() if k != "x"}
    if isinstance(values.type, Number):
        return draw(frame, source, name, others, _INT64, 1, [values])
    array = _as_array(frame, values)
    return draw(frame, source, name, others, array.element, array.rank, [values])


def _reorder(items: Any, order: Any) -> None:
    items[:] = [items[position] for position in order]


def _shuffle(frame: Frame, source: Typed, name: str, arguments: Arguments) -> Typed:
    items = arguments["x"]
    if issubclass(items.type.cls, List):  # Python would get a copy
        length = {"x": frame.apply(len, items)}
        if arguments.get("axis", weak_int(0)).constant != 0:
            raise frame.error("shuffle() of a list takes no `axis`")
        return frame.apply(_reorder, items, _permutation(frame, source, "permutation", length))
    _change(frame, source, name, arguments, items)
    return NONE


def _change(frame: Frame, source: Typed, name: str, arguments: Arguments, array: Typed) -> Typed:
    if not isinstance(array.type, Array):
        raise frame.error(f"{name}() cannot write into {array.type}", "give it an array")
    frame.apply(_mark_written, array)
    note_change(frame, array)
    perform(frame, source, name, arguments)
    return array


def _mark_written(array: Any) -> None:
    """Only a store in compiled code tells the launch that an argument is written."""
    if array.size:
        array.flat[0] = array.flat[0]


def _vectors(frame: Frame, source: Typed, name: str, arguments: Arguments) -> Typed:
    """Each draw is a vector, along a last axis of its own."""
    rank = _result_rank(frame, arguments, "n")
    if name == "multinomial" and not _given(arguments, "size"):
        rank = max(rank, _rank(frame, arguments["pvals"]) - 1)
    element = _FLOAT64 if name in ("dirichlet", "multivariate_normal") else _INT64
    return draw(frame, source, name, arguments, element, rank + 1)


def _seed(frame: Frame, source: Typed, name: str, arguments: Arguments) -> Typed:
    perform(frame, source, name, arguments)
    return NONE


Rule = tuple[Callable[[Frame, Typed, str, Arguments], Typed], str]
_COMMON: dict[str, Rule] = {
    "dirichlet": (_vectors, "alpha size="),
    "multinomial": (_vectors, "n pvals size="),
    "multivariate_normal": (_vectors, "mean cov size= check_valid= tol="),
}
GENERATOR: dict[str, Rule] = {
    **{k: (_distribution, f"{x} size= {_OPTIONS.get(k, '')}") for k, x in _DISTRIBUTIONS.items()},
    **_COMMON,
    "choice": (_choice, "a size= replace= p= axis= shuffle="),
    "integers": (_integers, "low high= size= dtype= endpoint="),
    "multivariate_hypergeometric": (_vectors, "colors nsample size= method="),
    "multivariate_normal": (_vectors, "mean cov size= check_valid= tol= * method="),
    "permutation": (_permutation, "x axis="),
    "permuted": (_permutation, "x * axis= out="),
    "shuffle": (_shuffle, "x axis="),
}
LEGACY: dict[str, Rule] = {
    **{name: (_distribution, f"{words} size=") for name, words in _DISTRIBUTIONS.items()},
    **_COMMON,
    "choice": (_choice, "a size= replace= p="),
    "permutation": (_permutation, "x"),
    "randint": (_integers, "low high= size= dtype="),
    "seed": (_seed, "seed="),
    "shuffle": (_shuffle, "x"),
}
#: Other names that the legacy interface has. The first two take the sizes as their arguments.
ALIASES = {"rand": "random", "randn": "standard_normal"}
ALIASES |= dict.fromkeys(["random_sample", "ranf", "sample"], "random")


def _expected_instead(key: str, value: Typed) -> str | None:
    """What a parameter takes, if it is plain from the type that NumPy would refuse this value."""
    is_text = value.type.python_class is str
    if value.object is None:
        return None
    if key in ("size", "axis"):
        parts = value.members if value.kind == "tuple" and key == "size" else [value]
        wanted = "an int or a tuple of ints" if key == "size" else "an int"
        return None if all(each.is_integer() for each in parts) else wanted
    if key == "dtype":
        return "a dtype" if isinstance(value.type, Number) else None
    if key in ("method", "check_valid"):
        return None if is_text else "a string"
    return "numbers" if is_text else None


@intrinsic
def _call(frame: Frame, callee: Typed, /, *given: Typed, **keywords: Typed) -> Typed:
    source, name = callee.members[0], callee.members[1].object
    require_sequential(frame, f"np.random.{name}")
    if name in ("rand", "randn") and given:
        given = (compound("tuple", given),)
    rule, parameters = (LEGACY if _is_legacy(source) else GENERATOR)[ALIASES.get(name, name)]
    arguments = bind(frame, name, parameters, given, keywords)
    for key, value in arguments.items():
        if wanted := _expected_instead(key, value):
            problem = f"Argument {key} is not one of the expected type(s): {name}() takes {wanted}"
            raise frame.error(f"{problem}, not {value.type}")
        if value.type.python_class is range and name != "shuffle":  # it has no object
            arguments[key] = frame.apply(np.asarray, value)
    return rule(frame, source, ALIASES.get(name, name), arguments)


def _call_global(name: str, frame: Frame, /, *given: Typed, **keywords: Typed) -> Typed:
    result: Typed = _call(frame, compound("tuple", [NONE, static(name)]), *given, **keywords)
    return result


def _construct(name: str, frame: Frame, /, seed: Typed = NONE) -> Typed:
    require_sequential(frame, f"np.random.{name}")
    holder = perform(frame, static("numpy.random"), name, {"seed": seed})
    pointer = frame.ir.emit(op.BITCAST, OBJECT, frame.apply(held_object, holder).leaves)
    cls = np.random.Generator if name == "default_rng" else np.random.RandomState
    return Typed(RandomSource(cls), [pointer, holder.leaf])


@method(get_attribute, Source)
def _method_of(frame: Frame, source: Typed, name: str) -> Typed | None:
    is_known = name in ((*LEGACY, *ALIASES) if _is_legacy(source) else GENERATOR)
    if not is_known or not hasattr(source.type.python_class, name):
        return None
    return bound_method(_call, compound("tuple", [source, static(name)]))


@method(box, Source)
def _box(frame: Frame, source: Typed) -> Typed:
    return frame.apply(new_reference, frame.apply(as_address, source))


GLOBAL_FUNCTIONS: dict[str, Callable[..., Typed]] = {
    **dict.fromkeys([*LEGACY, *ALIASES], _call_global),
    **dict.fromkeys(["default_rng", "RandomState"], _construct),
}
for _name, _implementation in GLOBAL_FUNCTIONS.items():
    method(getattr(np.random, _name))(partial(_implementation, _name))
