"""Time one program with NumPy, prelit and each of Numba's variants, and print the table."""

import copy
import math
import time
import warnings
from functools import partial
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np

import prelit
from benchmarks.support.goals import at_least, at_most, print_goals
from benchmarks.support.markdown_table import print_table
from benchmarks.support.timing import PAUSE_SECONDS, seconds_of

#: No side is run again once it has taken so long in all.
SECONDS_FOR_A_SIDE = 1.5
#: A result counts as right if it is close, or if its error is this small a part of its norm.
RELATIVE_ERROR = 1e-5


class Times(NamedTuple):
    first: float
    best: float


class Row(NamedTuple):
    name: str
    numpy: Times
    prelit: Times | None
    #: The serial variant comes first. One that fails or disagrees with NumPy is None.
    numba: list[Times | None]
    problem: str


def agree(actual, expected):
    if isinstance(expected, tuple | list):
        return len(actual) == len(expected) and all(map(agree, actual, expected))
    if expected is None or np.shape(actual) != np.shape(expected):
        return actual is expected
    if np.allclose(actual, expected, equal_nan=True):
        return True
    return np.linalg.norm(actual - expected) < RELATIVE_ERROR * np.linalg.norm(expected)


def measure(function, arguments, rounds):
    """Return the times, and the first call's result with the arguments as it left them."""
    time.sleep(PAUSE_SECONDS)
    outcome = [given := copy.deepcopy(arguments)]
    first = seconds_of(lambda: outcome.append(function(*given)))
    samples = []
    while len(samples) < rounds and sum(samples) < SECONDS_FOR_A_SIDE:
        samples.append(seconds_of(partial(function, *copy.deepcopy(arguments))))
    return Times(first, min(samples)), outcome


def compare(name, plain, variants, arguments, rounds):
    numpys, expected = measure(plain, arguments, rounds)

    def attempt(function):
        try:
            with warnings.catch_warnings(action="ignore"):
                times, outcome = measure(function, arguments, rounds)
        except Exception as error:
            return None, f"{type(error).__name__}: {str(error).strip().splitlines()[0]}"
        return (times, "") if agree(outcome, expected) else (None, "its result is not NumPy's")

    ours, problem = attempt(prelit.function(plain))
    return Row(name, numpys, ours, [attempt(each)[0] for each in variants], problem)


def print_rows(title, rows):
    cells, against_numpy, against_numba, first_calls = [], [], [], []
    for row in (each for each in rows if each.prelit):
        numbas = min((each.best for each in row.numba if each), default=math.nan)
        serial = row.numba[0].first if row.numba and row.numba[0] else math.nan
        ratios = (
            row.numpy.best / row.prelit.best,
            numbas / row.prelit.best,
            row.prelit.first / serial,
        )
        for found, ratio in zip((against_numpy, against_numba, first_calls), ratios, strict=True):
            found += [] if math.isnan(ratio) else [ratio]
        times = [f"{1e3 * each:.2f}" for each in (row.prelit.first, row.prelit.best)]
        cells.append((row.name, *times, *("" if math.isnan(x) else f"{x:.2f}" for x in ratios)))
    headings = "program", "first call, ms", "later call, ms", "speed / NumPy's"
    print_table(title, (*headings, "speed / best Numba's", "first call / serial Numba's"), cells)
    print(f"{len(cells)} of {len(rows)} compile and give NumPy's result.")
    for row in (each for each in rows if each.problem):
        print(f"- {row.name}: {row.problem}")
    if against_numba and first_calls:
        print_goals(
            [
                at_least("speed / best Numba's, geometric mean", geometric_mean(against_numba), 2),
                at_least("speed / NumPy's, lowest", min(against_numpy), 0.9),
                at_most("first call / Numba's, geometric mean", geometric_mean(first_calls), 0.25),
            ]
        )
