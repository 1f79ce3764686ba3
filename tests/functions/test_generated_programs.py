"""Generated programs give the results, the exceptions and the stores of plain Python.

To see a use of memory that has been freed, run them with MALLOC_PERTURB_=165.
"""

import numpy as np
import pytest

from prelit_test_support.generated.random_programs import Program
from prelit_test_support.kernel_text import define, numbered
from prelit_test_support.sweeps import SEED

from .as_python import check

CALLS = [
    (np.zeros(2, int), n, np.arange(size) + n, np.arange(4), np.arange(3))
    for n in range(-1, 7)
    for size in (3, 5)
]


@pytest.mark.sweep(one_in=50)
@pytest.mark.parametrize("number", range(300))
def test_a_program_runs_as_in_python(number):
    text = Program(f"{SEED}:{number}").text
    print(numbered(text))
    check(define(text)["main"], *CALLS)


def test_a_seed_repeats_its_program():
    assert Program(1).text == Program(1).text != Program(2).text
