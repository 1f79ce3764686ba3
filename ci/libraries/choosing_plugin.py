"""A pytest plug-in that chooses tests and logs their outcomes, so that a run survives a crash.

A test is logged as crashed before it starts. One that is in the log is not run again.
"""

import faulthandler
import json
import os
import re
import socket
import sys
import time
import zlib
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest
from outcome_log import CRASHED, read_log, write_log


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--choice", type=Path, help="a file of JSON with the arguments of `Choice`")


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(Choice(**json.loads(config.getoption("--choice").read_text())))
    sys.addaudithook(_refuse_network)


def _refuse_network(event: str, arguments: tuple[Any, ...]) -> None:
    is_sending = event in ("socket.connect", "socket.sendto")
    if event == "socket.getaddrinfo" or (is_sending and arguments[0].family != socket.AF_UNIX):
        raise RuntimeError("this test uses the network: exclude it in releases.toml")


class Choice:
    def __init__(
        self,
        log: str,
        seconds: float,
        pattern: str,
        excluded: str | None,
        one_in: int,
        offset: int,
        names: list[str] | None,
    ) -> None:
        """With `names`, it runs those tests and no others."""
        self._log, self._seconds = Path(log), seconds
        self._pattern, self._excluded = pattern, excluded
        self._one_in, self._offset, self._names = one_in, offset, names
        self._stderr = os.dup(2)  # which pytest replaces while a test runs
        self._outcome = "passed", ""

    def _is_chosen(self, item: pytest.Item) -> bool:
        if self._names is not None:
            return item.nodeid in self._names
        marks = (mark.name for mark in item.iter_markers())
        words = " ".join([item.nodeid, *marks, *getattr(item, "fixturenames", ())])
        if self._excluded and re.search(self._excluded, words):
            return False
        is_sampled = zlib.crc32(item.nodeid.encode()) % self._one_in == self._offset % self._one_in
        return is_sampled and bool(re.search(self._pattern, item.nodeid))

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        return bool(self._excluded and re.search(self._excluded, collection_path.name)) or None

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            write_log(self._log, report.nodeid, "failed", report.longreprtext)

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        done = read_log(self._log)
        items[:] = [each for each in items if each.nodeid not in done and self._is_chosen(each)]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, Any]:
        write_log(self._log, item.nodeid, CRASHED)
        self._outcome, started = ("passed", ""), time.monotonic()
        # Unlike a signal's handler, this needs no GIL, which compiled code may hold for ever.
        faulthandler.dump_traceback_later(self._seconds, exit=True, file=self._stderr)
        result = yield
        faulthandler.cancel_dump_traceback_later()
        write_log(self._log, item.nodeid, *self._outcome, time.monotonic() - started)
        return result

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            self._outcome = "failed", report.longreprtext
        elif report.skipped and not hasattr(report, "wasxfail"):
            self._outcome = "skipped", ""
