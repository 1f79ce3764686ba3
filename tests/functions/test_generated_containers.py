"""Random operations on containers, run in compiled code and in Python.

Each program is compiled once, and then follows many random scripts. A step has an operation's
number and three small ints.
"""

import heapq
import random

import numpy as np
import pytest

from .as_python import check


def on_lists(script, make):
    a, b, log = [], [make(0)], []
    for operation, i, j, k in script:
        item = make(int(k))
        try:
            if operation < 3:
                a.append(item)
            elif operation == 3:
                a.insert(i, item)
            elif operation == 4:
                log.append(a.pop(i))
            elif operation == 5:
                a[i] = a[j]
            elif operation == 6:
                del a[i:j:k]
            elif operation == 7:
                a[i:j:k] = b
            elif operation == 8:
                a[i:j] = a[::k]
            elif operation == 9:
                a, b = b + a[:i], a
            elif operation == 10:
                a.remove(item)
            elif operation == 11:
                a.sort(reverse=bool(i < j))
            elif operation == 12:
                heapq.heappush(a, item)
            elif operation == 13:
                log.append(heapq.heappop(a))
            elif operation == 14:
                b *= int(k) % 3
                del b[9:]
            elif a < b:
                a += b
        except (IndexError, ValueError):
            log.append(item)
    return a, b, log


def on_tables(script, make):
    d, s, log = {}, set(), []
    for operation, i, j, k in script:
        key = make(int(8 * i + j))
        try:
            if operation < 4:
                d[key] = [int(k)]
            elif operation == 4:
                d.setdefault(key, []).append(int(k))
            elif operation == 5:
                del d[key]
            elif operation == 6:
                log.append(d.pop(key, [-1]))
            elif operation == 7:
                log.append(d.popitem()[1])
            elif operation == 8:
                d = {other: value for other, value in d.items() if other not in s}
            elif operation < 12:
                s.add(key)
            elif operation == 12:
                s.remove(key)
            elif operation == 13:
                s ^= {other for other, value in d.items() if k in value}
            elif operation == 14:
                log.append([len(d), len(s), int(key in d), int(key in s)])
            elif k == 0 and i < 0:
                d.clear()
        except KeyError:
            log.append([])
    return d, s, log


def as_number(n):
    return n << 30


def as_pair(n):
    return n % 3, n / 2


def as_list(n):
    return [n] * (n % 3)


@pytest.mark.parametrize(
    ("program", "make"),
    [(on_lists, as_number), (on_lists, as_list), (on_tables, as_number), (on_tables, as_pair)],
)
def test_random_operations(program, make):
    rng = random.Random(17)

    def script(length):
        steps = [[rng.randrange(16), *rng.choices(range(-4, 5), k=3)] for _ in range(length)]
        return np.array(steps)

    check(program, *((script(length), make) for length in range(1, 400, 7)))
