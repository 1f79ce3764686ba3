"""Generated NumPy programs give NumPy's results, views, exceptions and stores."""

import pytest

from prelit_test_support.as_numpy import check
from prelit_test_support.generated.random_array_programs import SIZES, ArrayProgram, helpers
from prelit_test_support.kernel_text import numbered
from prelit_test_support.sweeps import SEED


@pytest.mark.sweep(one_in=50)
@pytest.mark.parametrize("number", range(150))
def test_a_program_runs_as_in_numpy(number):
    program = ArrayProgram(f"{SEED}:{number}")
    print(numbered(program.text))
    calls = [program.arrays(sizes) for sizes in SIZES]
    columns = {name: [call[name] for call in calls] for name in calls[0]}
    check(program.text, names=helpers(), **columns, **program.numbers)


def test_a_seed_repeats_its_program():
    assert ArrayProgram(1).text == ArrayProgram(1).text != ArrayProgram(2).text
