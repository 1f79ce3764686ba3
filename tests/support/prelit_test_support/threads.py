"""Run part of a test with a given number of the CPU's threads."""

from contextlib import contextmanager

import prelit


@contextmanager
def use_threads(count):
    cpu = prelit.backend("cpu")
    before, cpu.num_threads = cpu.num_threads, count
    try:
        yield
    finally:
        cpu.num_threads = before
