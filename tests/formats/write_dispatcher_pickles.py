"""Pickle the drop-in's objects by value. usage: write_dispatcher_pickles.py FILE

It is the counterpart of write_pickles.py for `prelit.numba`, and writes the same kind of file.
"""

import importlib.util
import pickle
import sys

import numpy as np

from prelit.numba import guvectorize, njit, typed, types, vectorize

TABLE = np.array([10.0, 20.0])


@njit("int64(int32)", locals={"half": types.int8})
def declared(x):
    half = x / 2
    return half


def make_closure(offset):
    @njit(error_model="numpy")
    def closure(x):
        return declared(x) + offset + TABLE[1], 1 / (x - x) > 0

    return closure


@vectorize(["float32(float32)"])
def elementwise(x):
    return x + 1


@guvectorize(["void(float64[:], float64[:])"], "(n)->()")
def generalised(x, out):
    out[0] = x.sum()


if __name__ == "__main__":
    values = {
        "closure": make_closure(0.5),
        "elementwise": elementwise,
        "generalised": generalised,
        "containers": (typed.List([1, 2]), typed.Dict({"a": 1.5})),
        "type": types.float32[:, ::1],
    }
    pickles = {name: pickle.dumps(value, 4) for name, value in values.items()}
    with open(sys.argv[1], "wb") as file:
        pickle.dump((importlib.util.MAGIC_NUMBER, pickles), file, 4)
