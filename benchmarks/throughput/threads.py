"""Time uneven work and short ranges of long items on one thread and on all, beside Numba."""

import argparse
import os
import time
from functools import cache, partial
from statistics import median

import numba
import numpy as np

import prelit
from benchmarks.support.goals import at_least, print_goals
from benchmarks.support.markdown_table import print_table
from benchmarks.support.timing import (
    PAUSE_SECONDS,
    add_machine_option,
    match_machines,
    match_threads,
    on_one_thread,
    seconds_of,
)
from benchmarks.throughput.suite.with_numba import in_chunks
from prelit_harness.cli.arguments import positive_count
from prelit_harness.measure.machine import describe_machine
from prelit_harness.measure.rounds import interleave
from prelit_harness.measure.sandbox import Sandbox

LONG = 2_000_000
#: The turns of each item's loop, and the work-group.
CASES = {
    "4,096 items, each longer than the last": (np.arange(4096) * 16, None),
    "4,096 items, all the work in the first 256": (np.repeat([LONG // 4, 0], [256, 3840]), None),
    "2 long items, `workgroup=1`": (np.full(2, LONG), 1),
    **{f"{n} long items": (np.full(n, LONG), None) for n in (2, 3, 4, 8, 16, 32, 48, 64, 128)},
}


def scramble(state, turns):
    for _ in range(turns):
        state = (state ^ (state >> 7)) * 5 + 1
    return state


@prelit.kernel
def scramble_each(states, turns):
    i = prelit.global_index()
    states[i] = scramble(np.int64(i), turns[i])


@cache
def with_numba():
    """Numba chooses its CPU when it decorates its first function, so that must wait."""
    jitted_scramble = numba.njit(scramble)

    @numba.njit(parallel=True)
    def scramble_all(states, turns):
        for i in numba.prange(len(states)):
            states[i] = jitted_scramble(np.int64(i), turns[i])

    return jitted_scramble, scramble_all


def measure(turns, workgroup, rounds, cpu):
    jitted_scramble, scramble_all = with_numba()
    states = np.zeros(len(turns), np.int64)
    ours = partial(
        scramble_each, states, turns, ndrange=len(turns), workgroup=workgroup, backend=cpu
    )
    theirs = partial(scramble_all, states, turns)
    runs = {"one": on_one_thread(ours), "all": ours}
    runs |= {"Numba": theirs, "in chunks": in_chunks(theirs, len(turns))}
    expected = [jitted_scramble(*pair) for pair in enumerate(turns)]
    for name, run in runs.items():
        states[:] = -1
        run()
        if states.tolist() != expected:
            raise SystemExit(f"a wrong result from {name!r}")
    samples = {name: [] for name in runs}
    for name in interleave(list(runs), rounds):
        time.sleep(PAUSE_SECONDS)
        runs[name]()  # wakes the threads
        samples[name].append(seconds_of(runs[name]))
    one, every, *peers = (median(samples[name]) * 1e3 for name in runs)
    return one, every, min(peers)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=positive_count, default=9)
    add_machine_option(parser)
    options = parser.parse_args()
    rounds = options.rounds

    print(f"{describe_machine('numpy', 'llvmlite', 'numba')}. Medians of {rounds}.")
    with Sandbox() as sandbox:
        os.environ["PRELIT_CACHE_DIR"] = str(sandbox.new_folder())
        cpu = match_machines(options.machine)
        threads = match_threads()
        found = {title: measure(*case, rounds, cpu) for title, case in CASES.items()}
    print_table(
        f"An integer recurrence in each item, on {threads} threads, ms",
        ("range", "one thread", "prelit", "Numba", "speed / one thread's", "speed / Numba's"),
        [
            (
                title,
                *(f"{x:.1f}" for x in (one, ours, peer)),
                f"{one / ours:.2f}",
                f"{peer / ours:.2f}",
            )
            for title, (one, ours, peer) in found.items()
        ],
    )
    gain = min(one / ours for one, ours, _ in found.values())
    speed = min(peer / ours for _, ours, peer in found.values())
    goals = [at_least("speed / Numba's, at worst", speed, 0.85)]
    if threads == 2:
        goals.append(at_least("two threads' speed / one's, at worst", gain, 1.8))
    print_goals(goals)


if __name__ == "__main__":
    main()
