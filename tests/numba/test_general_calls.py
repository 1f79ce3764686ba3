"""A signature's general code, which images hold, gives what a call's own code gives."""

import numpy as np
import pytest

from prelit import backend
from prelit.numba import njit
from prelit.numba.general_calls import GeneralCall

DTYPES = "bool_ int8 int32 int64 uint8 uint32 uint64 float32 float64 complex64 complex128".split()
INTEGERS = 0, 1, -1, 200, 2**31 + 3, 2**60 + 2**36 + 1, -(2**63)


def values_of(name):
    extra = [0.1, np.nan, -np.inf, 1e30] if np.dtype(name).kind in "fc" else []
    values = np.concatenate([np.array(INTEGERS).astype(name), np.array(extra, name)])
    return values if name in DTYPES else values.tolist()


def outcome(function, value):
    try:
        return repr(function(value))
    except (OverflowError, TypeError) as error:
        return type(error)


@pytest.mark.sweep(one_in=12)
@pytest.mark.parametrize("given", [*DTYPES, "bool", "int", "float", "complex"])
@pytest.mark.parametrize("declared", DTYPES)
def test_number_is_converted_as_its_own_code_would_cast_it(declared, given):
    own, general = (njit(f"{declared}({declared})")(lambda x: x) for _ in range(2))

    def without_plan(arguments, keywords):
        call = GeneralCall(general._prepare(arguments, keywords), [declared], is_strided=False)
        call.found = None
        return backend("cpu").launch(call)

    general._call_without_plan = without_plan
    for value in values_of(given):
        assert outcome(general, value) == outcome(own, value), value
