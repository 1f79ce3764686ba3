"""Threads that launch, compile and rebind at once. On a free-threaded Python they truly overlap."""

import sys
import sysconfig
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier, Event

import numpy as np
import pytest

import prelit
from prelit import numba
from prelit.numba.typed import List
from prelit.runtime.loader import compile_lock
from prelit_cache.store.reader import Store

ROUNDS = 3000
TABLE = np.zeros(4)


def at_once(*functions):
    barrier = Barrier(len(functions))
    with ThreadPoolExecutor(len(functions)) as pool:
        futures = [pool.submit(lambda f=f: (barrier.wait(), f())[1]) for f in functions]
        return [future.result() for future in futures]


def while_running(change, *functions):
    """Repeat `change` on one thread until the others have finished."""
    done = Event()

    def run():
        try:
            return at_once(*functions)
        finally:
            done.set()

    def repeat():
        while not done.is_set():
            change()

    return at_once(run, repeat)[0]


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="this Python has a GIL")
def test_compiling_and_launching_leave_the_gil_off():
    assert prelit.function(lambda n: np.arange(n).sum())(4) == 6
    assert not sys._is_gil_enabled()


def test_a_launch_holds_the_array_that_it_has_found_while_another_thread_rebinds_it():
    def rebind():
        global TABLE
        TABLE = np.full(4, TABLE[0] + 1)
        spread.function.__defaults__ = (np.full(4, TABLE[0]),)

    @prelit.function
    def spread(default=TABLE):
        return TABLE[0] - TABLE[3] + default[0] - default[3], TABLE[0]

    def launch():
        results = [spread() for _ in range(ROUNDS)]
        return {x for x, _ in results}, results == sorted(results)

    spread()
    assert while_running(rebind, launch, launch) == [({0}, True)] * 2


def test_a_launch_sees_what_was_rebound_before_it_while_others_check_the_same_guards():
    """So many guards are watched for changes, where there is a GIL."""
    names = [f"value{n}" for n in range(10)]
    namespace = dict.fromkeys(names, 0)
    exec(compile(SUM := f"def total(): return {' + '.join(names)}", "<sum>", "exec"), namespace)
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules["linecache"].cache, "<sum>", (0, None, [SUM], "<sum>"))
        total = prelit.function(namespace["total"])

        def rebind_and_launch():
            for turn in range(ROUNDS):
                namespace["value9"] = turn % 2
                assert total() == turn % 2

        while_running(total, rebind_and_launch)


def test_plans_are_replaced_while_other_threads_run_them_and_each_type_compiles_once():
    double = prelit.function(lambda x: x + x + 0 * x)
    values = [np.int8(3), np.int16(3), np.float32(3), np.uint8(3), 3.0]
    before = prelit.stats().compiled

    def launch():
        return {float(double(values[turn % len(values)])) for turn in range(ROUNDS)}

    def reinstall():
        with compile_lock():
            if plans := double._plans:
                double._plans = (*plans[1:], plans[0])

    assert while_running(reinstall, launch, launch, launch) == [{6.0}] * 3
    assert prelit.stats().compiled - before == len(values)


def test_the_last_of_several_threads_to_let_go_of_a_block_frees_it():
    """The fixture `no_leaked_blocks` does the counting."""
    wrap = numba.njit(lambda inner: List([inner]), nogil=True)
    inners = [List([n]) for n in range(ROUNDS)]
    first, second = ([wrap(inner) for inner in inners] for _ in range(2))
    assert first[-1][0][0] == ROUNDS - 1
    inners.clear()
    at_once(first.clear, second.clear)


def test_threads_share_one_store(tmp_path):
    store = Store(str(tmp_path))

    def work(name):
        for turn in range(20):
            store.add_variant("key", name, turn)
            store.add_to_index("source", {name: str(turn)})
            assert turn in store.variants("key")

    at_once(*(lambda name=name: work(name) for name in "abc"))
    assert list(store.variants("key")) == [19] * 3


def test_threads_that_make_one_of_numbas_types_at_once_get_the_same_object():
    class Slow(numba.types.Type):
        """Its key lets the other threads run in the middle of each look-up."""

        @property
        def key(self):
            return Yielding()

    class Yielding:
        def __hash__(self):
            time.sleep(0.005)
            return 0

        def __eq__(self, other):
            return True

    assert len(set(map(id, at_once(*[lambda: Slow("slow")] * 4)))) == 1
