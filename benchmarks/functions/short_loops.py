"""Loops as Numba's users write them. `idioms` runs this file for each compiler, and supplies `jit`.

They were chosen as the ones, among about a hundred, in which prelit lost most or once did.
"""

import math

import numpy as np

jit = globals()["jit"]


@jit
def over_flat(a):
    count = 0
    for value in a.flat:
        count += value > 0.5
    return count


@jit
def down_columns(a):
    out = np.empty_like(a)
    for j in range(a.shape[1]):
        for i in range(a.shape[0]):
            out[i, j] = 2 * a[i, j] + 1
    return out


@jit
def reshaped(a):
    source, out = a.reshape(-1), np.empty(a.size)
    for i in range(a.size):
        out[i] = 2 * source[i] + 1
    return out


@jit
def backwards(x):
    out = np.empty_like(x)
    for i in range(len(x) - 1, -1, -1):
        out[i] = 2 * x[i]
    return out


@jit
def by_while(x):
    out, i = np.empty_like(x), 0
    while i < len(x):
        out[i] = 2 * x[i]
        i += 1
    return out


@jit
def shifted(x):
    out = x.copy()
    for i in range(len(out) - 1):
        out[i] = out[i + 1]
    return out


@jit
def stencil(a):
    out = np.zeros_like(a)
    for i in range(1, len(a) - 1):
        for j in range(1, len(a) - 1):
            for down in range(-1, 2):
                for across in range(-1, 2):
                    out[i, j] += a[i + down, j + across]
    return out


@jit
def smoothed(x):
    out = x.copy()
    for i in range(1, len(x)):
        out[i] = 0.9 * out[i - 1] + 0.1 * x[i]
    return out


@jit
def window_sums(x):
    out = np.empty(len(x) - 8)
    for i in range(len(out)):
        out[i] = x[i : i + 8].sum()
    return out


@jit
def window_medians(x):
    out = np.empty(500)
    for i in range(len(out)):
        out[i] = np.median(x[i : i + 25])
    return out


@jit
def convolved(x, weights):
    out = np.zeros(len(x) - len(weights))
    for i in range(len(out)):
        for k in range(len(weights)):
            out[i] += x[i + k] * weights[k]
    return out


@jit
def place_of_largest(x):
    best = 0
    for i in range(len(x)):
        if x[i] > x[best]:
            best = i
    return best


@jit
def extremes(x):
    least = most = x[0]
    for value in x:
        if value < least:
            least = value
        elif value > most:
            most = value
    return least, most


@jit
def histogram(x):
    counts = np.zeros(32, np.int64)
    for value in x:
        place = int(value * 32)
        if 0 <= place < 32:
            counts[place] += 1
    return counts


@jit
def sum_of_planes(a):
    out = np.zeros(a.shape[1:])
    for plane in range(a.shape[0]):
        for i in range(a.shape[1]):
            for j in range(a.shape[2]):
                out[i, j] += a[plane, i, j]
    return out


@jit
def remainders(x):
    out = np.empty_like(x)
    for i in range(len(x)):
        out[i] = 10 * x[i] % 3.0
    return out


@jit
def divisors(numbers):
    total = 0
    for i in range(len(numbers) - 1):
        total += math.gcd(numbers[i], numbers[i + 1])
    return total


def problems(random):
    x, a = random.random(20_000), random.random((150, 150))
    return {
        "over `.flat`": (over_flat, a),
        "down the columns of Fortran's order": (down_columns, np.asfortranarray(a)),
        "over a reshaped array": (reshaped, a),
        "backwards": (backwards, x),
        "by `while`": (by_while, x),
        "a shift in place": (shifted, x),
        "a 3 by 3 stencil": (stencil, a),
        "a recurrence": (smoothed, x),
        "sums of 8 elements": (window_sums, x),
        "medians of 25 elements": (window_medians, x),
        "a convolution with 21 weights": (convolved, x, x[:21]),
        "the index of the largest": (place_of_largest, x),
        "the least and the largest": (extremes, x),
        "a histogram": (histogram, x),
        "a sum of planes, in rows of 40": (sum_of_planes, random.random((20, 30, 40))),
        "`%` on floats": (remainders, x),
        "`math.gcd`": (divisors, random.integers(1, 1000, 50_000)),  # too many to memorise
    }
