"""Time prelit and Numba in one process, on equal terms."""

import time

import numba

import prelit

# Long enough for one side's idle threads to stop spinning before the other side is timed.
PAUSE_SECONDS = 0.05


def match_threads():
    """Give Numba as many threads as prelit has, and return that number."""
    threads = prelit.backend("cpu").num_threads
    if threads > numba.config.NUMBA_NUM_THREADS:
        raise SystemExit(f"prelit has {threads} threads: set NUMBA_NUM_THREADS={threads} too")
    numba.set_num_threads(threads)
    return threads


def on_one_thread(run):
    def run_alone():
        cpu = prelit.backend("cpu")
        threads, cpu.num_threads = cpu.num_threads, 1
        run()
        cpu.num_threads = threads

    return run_alone


def seconds_of(run):
    started = time.perf_counter()
    run()
    return time.perf_counter() - started
