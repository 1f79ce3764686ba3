"""Measure one stack in this process, and print seconds as JSON. ../cuda_peers.py runs this.

usage: python measure.py STACK first | STACK steady SIDE
"""

import ctypes
import os
import sys
from importlib import import_module
from time import perf_counter

import numpy as np

LAUNCHES, REPEATS, ROUNDS = 500, 10, 7  # fewer launches than fill the driver's queue


def create_context():
    """Every stack uses the primary context, so this takes the same cost out of each."""
    driver = ctypes.CDLL(os.environ.get("PRELIT_CUDA_LIBRARY") or "libcuda.so.1")
    context = ctypes.c_void_p()
    assert driver.cuInit(0) == 0
    assert driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    assert driver.cuCtxSetCurrent(context) == 0


def first_kernel(name):
    create_context()
    start = perf_counter()
    stack = import_module(f"with_{name}")
    x, y = stack.upload(np.ones(64, np.float32)), stack.upload(np.zeros(64, np.float32))
    stack.saxpy(y, x, 64)
    result = stack.download(y)
    seconds = perf_counter() - start
    assert result.tolist() == [2.0] * 64
    return {"first": seconds}


def seconds_each(function, arguments, count, synchronize, waits=True):
    """The median over the rounds. Without `waits`, it is the host's time alone."""
    rounds = []
    for _ in range(ROUNDS):
        synchronize()
        start = perf_counter()
        for _ in range(count):
            function(*arguments)
        if waits:
            synchronize()
        rounds.append((perf_counter() - start) / count)
    synchronize()
    return float(np.median(rounds))


def steady(name, side):
    stack = import_module(f"with_{name}")
    x, y = stack.upload(np.ones(64, np.float32)), stack.upload(np.zeros(64, np.float32))
    stack.saxpy(y, x, 64)
    times = {"launch": seconds_each(stack.saxpy, (y, x, 64), LAUNCHES, stack.synchronize, False)}
    assert stack.download(y).tolist() == [2.0 * (1 + LAUNCHES * ROUNDS)] * 64

    # Small whole numbers, so that every order of adding gives the same bits.
    u = np.random.default_rng(0).integers(-9, 10, (side, side), np.int8).astype(np.float32)
    laplacian = np.zeros_like(u)
    laplacian[1:-1, 1:-1] = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
    laplacian[1:-1, 1:-1] -= 4 * u[1:-1, 1:-1]
    cases = {
        "saxpy": (u.ravel(), (u.size,), 2 * u.ravel()),
        "stencil": (u, u.shape, laplacian),
    }
    for kernel, (values, sizes, expected) in cases.items():
        source = stack.upload(values)
        for variant in (kernel, f"{kernel}_tuned"):
            if function := getattr(stack, variant, None):
                arguments = (stack.upload(np.zeros_like(values)), source, *sizes)
                function(*arguments)
                assert np.array_equal(stack.download(arguments[0]), expected), f"{variant} is wrong"
                times[variant] = seconds_each(function, arguments, REPEATS, stack.synchronize)
    return times


if __name__ == "__main__":
    name, mode, *rest = sys.argv[1:]
    result = first_kernel(name) if mode == "first" else steady(name, int(rest[0]))
    print(import_module("json").dumps(result))  # imported only now: a stack may have to pay for it
