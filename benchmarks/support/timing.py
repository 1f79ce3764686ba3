"""Time prelit and Numba in one process, on equal terms."""

import os
import time

import numba
from numba.core.registry import cpu_target

import prelit
from prelit_cpu import CPUBackend, runnable_machines

# Long enough for one side's idle threads to stop spinning before the other side is timed.
PAUSE_SECONDS = 0.05


def match_threads():
    """Give Numba as many threads as prelit has, and return that number."""
    threads = prelit.backend("cpu").num_threads
    if threads > numba.config.NUMBA_NUM_THREADS:
        raise SystemExit(f"prelit has {threads} threads: set NUMBA_NUM_THREADS={threads} too")
    numba.set_num_threads(threads)
    return threads


def add_machine_option(parser):
    levels = [each for each in runnable_machines() if each.startswith("x86-64")]
    parser.add_argument(
        "--machine", choices=levels, help="compile for this level of x86-64; x86-64-v3 is AVX2"
    )


def match_machines(machine):
    """Have Numba compile for the same CPU as the back-end that this returns. None is the host."""
    if machine is None:
        return prelit.backend("cpu")
    level = machine.removesuffix("-windows")
    os.environ.update(NUMBA_CPU_NAME=level, NUMBA_CPU_FEATURES="")
    numba.config.reload_config()
    if cpu_target.target_context.codegen().magic_tuple()[1:] != (level, ""):
        raise SystemExit(
            f"Numba has chosen its CPU: set NUMBA_CPU_NAME={level} NUMBA_CPU_FEATURES="
        )
    print(f"prelit and Numba compile for {level}.")
    return CPUBackend(machine)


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
