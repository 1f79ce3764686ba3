"""Pickle kernels by value, for test_stored_pickles.py. usage: write_pickles.py FILE

Run it with the release whose pickles are to be kept. The file holds a pickle of the Python's magic
number and a dict of pickles. The kernels between them name every kind of thing that is prelit's.
"""

import importlib.util
import pickle
import sys

import numpy as np

import prelit
from prelit import Val, global_index, unroll

THREE = Val(3)
HOST_NAMES = {name: getattr(prelit, name) for name in prelit.__all__ if name != "algorithms"} | {
    f"algorithms.{name}": getattr(prelit.algorithms, name) for name in prelit.algorithms.__all__
}
TABLE = np.array([10.0, 20.0])


def call(x):  # cloudpickle takes this name for that of a submodule of prelit
    return 0


@prelit.overload(call, int)
def _(x):
    return 100 * x


@prelit.function(fastmath=True)
def twice(x):
    return 2 * x


def make_closure(offset):
    @prelit.kernel(boundscheck=False)
    def closure(out):
        out[global_index()] = offset + TABLE[1]

    return closure


@prelit.kernel
def imported_names(out):
    for k in unroll(range(THREE)):
        out[global_index()] += twice(k)


@prelit.kernel
def overloaded(out):
    out[prelit.global_index()] = call(7)


@prelit.function
def carrier():
    """Never called. It captures every public object."""
    return HOST_NAMES


if __name__ == "__main__":
    values = {
        "closure": make_closure(0.5),
        "imported_names": imported_names,
        "overloaded": overloaded,
        "carrier": carrier,
        "array": prelit.backend("interpreter").ones(2),
    }
    pickles = {name: pickle.dumps(value, 4) for name, value in values.items()}
    with open(sys.argv[1], "wb") as file:
        pickle.dump((importlib.util.MAGIC_NUMBER, pickles), file, 4)
