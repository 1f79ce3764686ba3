"""What the launcher does when a running kernel polls.

A launch starts on the calling thread, with the GIL. Only when the polls show it to be long is the
GIL released and the rest of the range shared with the pool.
"""

from __future__ import annotations

from prelit.runtime import structs as s
from prelit.runtime.native.words import WordFunction
from prelit_abi import END, GROUP

_LONG_NANOSECONDS = 10_000
_SIGNAL_NANOSECONDS = 50_000_000


def build_poll(code: WordFunction) -> None:
    """poll(worker): return whether to stop. On the calling thread, do what a long launch needs."""
    (worker,) = code.parameters
    launch = worker[s.WORKER_LAUNCH]
    pool = launch[s.LAUNCH_TABLE][s.PLAN_POOL]
    done = code.builder.new_block("done")
    code.require(worker[s.WORKER_IS_CALLER] != 0, done)
    now = code.clock(pool)
    with code.when(launch[s.LAUNCH_STARTED] == 0):
        launch[s.LAUNCH_STARTED] = launch[s.LAUNCH_CHECKED] = now
        launch[s.LAUNCH_FIRST_GROUP] = worker[GROUP]
    elapsed = now - launch[s.LAUNCH_STARTED]
    # Once the threads exist, it is enough that the rest would be long at the pace so far.
    timed_groups = code.most(worker[GROUP] - launch[s.LAUNCH_FIRST_GROUP], 1)
    times_as_much = code.least((worker[END] - worker[GROUP]) // timed_groups, 1 << 16)
    factor = code.select(pool[s.POOL_STARTED] > 1, code.most(times_as_much, 1), 1)
    code.require(code.least(elapsed, _LONG_NANOSECONDS) * factor >= _LONG_NANOSECONDS, done)
    with code.when(launch[s.LAUNCH_THREAD_STATE] == 0):
        launch[s.LAUNCH_THREAD_STATE] = code.call("PyEval_SaveThread")
    can_share = (launch[s.LAUNCH_PARTS] == 0) & (worker[GROUP] + 1 < worker[END])
    with code.when(can_share & (pool[s.POOL_THREADS] > 1)):
        with code.when(pool[s.POOL_STARTED] < pool[s.POOL_THREADS]):
            code.call("report", worker, s.START_POOL, 0)
        with code.when(pool.read(s.POOL_STARTED) > 1):
            code.call(pool[s.POOL_SHARE], worker)
    with code.when(now - launch[s.LAUNCH_CHECKED] >= _SIGNAL_NANOSECONDS):
        launch[s.LAUNCH_CHECKED] = now
        # It is an `unsigned long`, which has 32 bits on Windows. A needless check does no harm.
        thread = code.call("PyThread_get_thread_ident").low_half()
        with code.when(thread == pool[s.POOL_MAIN_THREAD].low_half()):
            code.call("report", worker, s.CHECK_SIGNALS, 0)
    code.builder.enter(done)
    code.leave(launch.read(s.LAUNCH_STOP))
