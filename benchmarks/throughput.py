"""Time a workload on prelit and on Numba, in this process, in interleaved rounds."""

import time
from statistics import median

import numba
import numpy as np

import prelit
from prelit_harness.rounds import interleave

# Long enough for one side's idle threads to stop spinning before the other side is timed.
PAUSE_SECONDS = 0.05


def match_threads():
    """Give Numba as many threads as prelit has, and return that number."""
    threads = prelit.backend("cpu").num_threads
    if threads > numba.config.NUMBA_NUM_THREADS:
        raise SystemExit(f"prelit has {threads} threads: set NUMBA_NUM_THREADS={threads} too")
    numba.set_num_threads(threads)
    return threads


def time_workload(workload, rounds):
    """Return the median seconds of prelit, and of Numba under the better of two schedules."""

    def run_numba_in_chunks():  # evens out work that is spread unevenly over the range
        with numba.parallel_chunksize(max(1, workload.output.shape[-1] // 64)):
            workload.run_numba()

    contestants = {
        "prelit": workload.run_prelit,
        "Numba": workload.run_numba,
        "Numba in chunks": run_numba_in_chunks,
    }
    for name, run in contestants.items():
        workload.output[...] = 0
        run()
        if not np.array_equal(workload.output, workload.expected):
            raise SystemExit(f"{workload.name}: {name} and NumPy disagree")

    samples = {name: [] for name in contestants}
    for name in interleave(list(contestants), rounds):
        time.sleep(PAUSE_SECONDS)
        contestants[name]()  # wakes the threads, as the previous step of a simulation would
        started = time.perf_counter()
        contestants[name]()
        samples[name].append(time.perf_counter() - started)
    return median(samples.pop("prelit")), min(map(median, samples.values()))
