"""Run a command for a limited time, and leave none of its processes running."""

from __future__ import annotations

import os
import signal
import subprocess
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

_SECONDS_TO_UNWIND = 2.0


def execute(
    command: Sequence[str | Path],
    environment: Mapping[str, str],
    output: Path,
    errors: Path,
    timeout: float,
    interrupt: bool = False,
) -> int | None:
    """Return the exit status, or None after the timeout.

    With `interrupt`, a process that has to be stopped gets Ctrl-C first. A script that hangs then
    shows where, and logs the launch that it is in.
    """
    # Files, because a pipe would stay open for as long as any child of the script lives.
    with output.open("wb") as output_stream, errors.open("wb") as error_stream:
        process = subprocess.Popen(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output_stream,
            stderr=error_stream,
            start_new_session=True,
        )
        try:
            return _wait(process, timeout)
        finally:
            try:
                if interrupt:
                    _interrupt(process)
            finally:
                _kill_with_children(process)


def describe_failure(status: int | None, timeout: float) -> str:
    """Word what `execute` returned, to follow the command's name."""
    if status is None:
        return f"was stopped at the timeout of {timeout:g} s"
    if status < 0:
        return f"was killed by signal {-status} ({signal.strsignal(-status)})"
    return f"failed with exit status {status}"


def _wait(process: subprocess.Popen[bytes], timeout: float) -> int | None:
    """`Popen.wait` polls if it has a timeout, and would see the exit up to 50 ms late."""
    exited = threading.Event()

    def wait() -> None:
        process.wait()
        exited.set()

    threading.Thread(target=wait, daemon=True).start()
    return process.returncode if exited.wait(min(timeout, threading.TIMEOUT_MAX)) else None


def _interrupt(process: subprocess.Popen[bytes]) -> None:
    process.send_signal(signal.SIGINT)
    with suppress(subprocess.TimeoutExpired):
        process.wait(_SECONDS_TO_UNWIND)


def _kill_with_children(process: subprocess.Popen[bytes]) -> None:
    # macOS raises PermissionError for a group in which every process has exited.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
