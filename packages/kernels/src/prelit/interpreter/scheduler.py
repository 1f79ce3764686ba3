"""Run work-items one at a time, group after group.

An item runs on whichever thread is free, at first the caller's. Only an item that has to wait for
its group keeps its thread, as the place for its Python stack, and passes the turn to another. So a
kernel that never waits starts no thread, and two threads never run at once.
"""

from __future__ import annotations

import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from prelit.interpreter.errors import Place, current_chain, locate, show
from prelit.interpreter.state import Index, WorkItem, current
from prelit_abi.errors import CompileError

_SIGNAL_SECONDS = 0.05


class Stopped(BaseException):
    """Unwinds a thread once the launch has finished, failed or been interrupted."""


class _Worker:
    """A thread, and the lock on which it sleeps until its turn."""

    def __init__(self) -> None:
        self.thread: threading.Thread | None = None
        self.turn = threading.Lock()
        self.turn.acquire()

    def wake(self) -> None:
        with suppress(RuntimeError):  # stopping may wake a worker twice
            self.turn.release()

    def join(self) -> None:
        # Ctrl-C can land inside Thread.start(), and a thread cannot be joined until it has begun.
        for _ in range(100):
            if self.thread is None:
                return
            with suppress(RuntimeError):
                return self.thread.join()
            time.sleep(0.01)


class _Arrival(NamedTuple):
    item: WorkItem
    name: str
    chain: tuple[Place, ...]
    value: Any


class Scheduler:
    def __init__(self, body: Callable[[], None]) -> None:
        self.stopped = False
        self._body = body
        self._groups: Iterator[list[WorkItem]] = iter(())
        self._ready: deque[WorkItem] = deque()
        self._arrivals: list[_Arrival] = []
        self._offers: dict[Index, dict[int, Any]] = {}
        self._caller = _Worker()
        self._workers: list[_Worker] = []
        self._idle: list[_Worker] = []
        self._hosts: dict[WorkItem, _Worker] = {}
        self._error: BaseException | None = None

    def run(self, groups: Iterator[list[WorkItem]]) -> None:
        """Run every item, or stop at the first error and raise it."""
        self._groups = groups
        try:
            self._work(self._caller)
        finally:
            self.stopped = True
            for worker in self._workers:  # may still grow, by a worker that is not yet joined
                worker.wake()
                worker.join()
            del self._body  # holds the arguments, which a cycle must not keep alive
        if self._error is not None:
            raise self._error

    def meet(self, item: WorkItem, name: str, value: Any = None) -> dict[int, Any]:
        """Wait for the group's live items, and return this sub-group's values by lane."""
        self._arrivals.append(_Arrival(item, name, current_chain(item.root), value))
        following = self._peek()
        if following is not item:
            worker = self._hosts[item]
            if following in self._hosts:
                self._hosts[following].wake()
            elif self._idle:
                self._idle.pop().wake()
            else:
                self._start_worker()
            self._sleep(worker)
        self._ready.popleft()
        return self._offers.get(item.subgroup, {})

    def _work(self, worker: _Worker) -> None:
        try:
            with np.errstate(all="ignore"):
                while True:
                    following = self._peek()
                    if following in self._hosts:
                        self._idle.append(worker)
                        self._hosts[following].wake()
                        self._sleep(worker)
                    else:
                        self._run_item(self._ready.popleft(), worker)
        except Stopped:
            pass
        except BaseException as error:
            if self._error is None or isinstance(error, KeyboardInterrupt):
                self._error = error
        finally:
            self.stopped = True
            self._caller.wake()

    def _run_item(self, item: WorkItem, worker: _Worker) -> None:
        self._hosts[item] = worker
        item.root = sys._getframe()
        token = current.set(item)
        try:
            self._body()
        except Exception as error:
            if type(error).__module__ != "bdb":  # quitting the debugger is not the kernel's error
                locate(error)
                if item.index:
                    error.add_note(f"in {item}")
            raise
        finally:
            current.reset(token)
            item.root = None
            del self._hosts[item]

    def _peek(self) -> WorkItem:
        """The item whose turn is next. It takes itself off the queue."""
        if self.stopped:
            raise Stopped
        if not self._ready:
            if self._arrivals:
                self._release()
            else:
                self._ready.extend(next(self._groups, ()))
        if not self._ready:
            raise Stopped
        return self._ready[0]

    def _release(self) -> None:
        """Let the waiting items go on. All others have returned, which counts as arriving."""
        arrivals, self._arrivals = self._arrivals, []
        first = arrivals[0]
        for other in arrivals:
            if (other.name, other.chain) != (first.name, first.chain):
                self._error = _divergence(first, other)
                raise Stopped
        self._offers = {}
        if first.name == "barrier":
            first.item.group.barriers_passed += 1
        else:
            for item, _, _, value in arrivals:
                self._offers.setdefault(item.subgroup, {})[item.lane] = value
        self._ready.extend(arrival.item for arrival in arrivals)

    def _sleep(self, worker: _Worker) -> None:
        # A signal that comes just before the caller blocks would not wake it, so it looks up often.
        while not worker.turn.acquire(timeout=_SIGNAL_SECONDS if worker is self._caller else -1):
            pass
        if self.stopped:
            raise Stopped

    def _start_worker(self) -> None:
        # Coverage tools follow new threads by themselves; pdb has to be taken along.
        trace = None if threading.gettrace() else sys.gettrace()
        worker = _Worker()

        def main() -> None:
            if trace is not None:
                sys.settrace(trace)
            self._work(worker)

        worker.thread = threading.Thread(target=main, name="prelit work-item", daemon=True)
        self._workers.append(worker)
        try:
            worker.thread.start()
        except RuntimeError:
            self._workers.pop()
            raise RuntimeError(
                "the interpreter needs a thread for each waiting work-item, and the system allows "
                f"only {len(self._workers)}; use a smaller work-group"
            ) from None


def _divergence(first: _Arrival, second: _Arrival) -> CompileError:
    lines = ["work-items of one group reach different barriers or sub-group operations"]
    for item, name, chain, _ in (first, second):
        lines += [f"{item} waits at {name}()", *map(show, reversed(chain))]
    return CompileError("\n".join(lines))


def scheduler_of(item: WorkItem) -> Scheduler:
    scheduler: Scheduler = item.launch.scheduler
    return scheduler
