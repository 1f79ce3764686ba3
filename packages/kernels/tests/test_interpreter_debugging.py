"""Tracers, pdb and Ctrl-C work in interpreted kernels."""

import os
import re
import subprocess
import sys
import threading
from collections import Counter

import numpy as np
import pytest

import prelit


def branches(x):
    total = 0
    for k in range(3):
        if 0 < k < 2 and x[k] > 0:
            continue
        total += x[k]
    while total > 1:
        total //= 2
    x[0] = max(
        total,
        x[1] * 2,
    )
    return total


def traced(function, action):
    """The lines of `function` that `action` runs, counted from its first."""
    code, lines = function.__code__, []

    def trace(frame, event, _):
        if (frame.f_code.co_filename, frame.f_code.co_name) != (code.co_filename, code.co_name):
            return None
        if event == "line":
            lines.append(frame.f_lineno - code.co_firstlineno)
        return trace

    previous = sys.gettrace(), threading.gettrace()
    sys.settrace(trace)
    threading.settrace(None)
    try:
        action()
    finally:
        sys.settrace(previous[0])
        threading.settrace(previous[1])
    return lines


def test_line_events_are_those_of_plain_python():
    interpreted = prelit.function(branches)
    expected = traced(branches, lambda: branches(np.arange(1, 4)))
    assert traced(branches, lambda: interpreted(np.arange(1, 4), backend="interpreter")) == expected


def test_a_tracer_follows_items_onto_their_threads():
    @prelit.kernel
    def wait(x):
        prelit.barrier()
        if prelit.global_index() == 2:
            x[0] = 1

    lines = traced(wait.function, lambda: wait(np.zeros(1), ndrange=4, backend="interpreter"))
    assert Counter(lines) == {2: 4, 3: 4, 4: 1}


def run_script(tmp_path, text, commands=""):
    script = tmp_path / "script.py"
    script.write_text(text)
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONBREAKPOINT"}
    return subprocess.run(
        [sys.executable, script],
        input=commands,
        capture_output=True,
        text=True,
        timeout=120,
        env=environment,
    )


DEBUGGED = """\
import numpy as np, prelit

def double(value):
    return 2 * value

@prelit.kernel
def scale(x):
    i = prelit.global_index()
    prelit.barrier()
    if i == 2:
        breakpoint()
        i += 0
    y = double(x[i])
    x[i] = y

x = np.arange(4)
scale(x, ndrange=4, backend="interpreter")
print("result", x.tolist())
"""


def test_a_pdb_session(tmp_path):
    commands = "until 13\nnext\np sorted(locals()), i, int(y), x.shape\n!y = 50\ncontinue\n"
    result = run_script(tmp_path, DEBUGGED, commands)
    assert "script.py(14)scale()\n-> x[i] = y" in result.stdout
    assert "(['i', 'x', 'y'], 2, 4, (4,))" in result.stdout
    assert "result [0, 2, 50, 6]" in result.stdout


def test_a_breakpoint_in_a_helper(tmp_path):
    commands = "until 13\nbreak double\ncontinue\np int(value)\nclear 1\ncontinue\n"
    result = run_script(tmp_path, DEBUGGED, commands)
    assert re.search(r"script.py\(4\)double\(\)\n-> return 2 \* value\n\(Pdb\) 2\n", result.stdout)
    assert "result [0, 2, 4, 6]" in result.stdout


def test_quitting_pdb_ends_the_launch(tmp_path):
    result = run_script(tmp_path, DEBUGGED, "quit\ny\n")
    assert "(Pdb)" in result.stdout
    assert "result" not in result.stdout


INTERRUPTED = """\
import signal, threading, prelit

signal.signal(signal.SIGINT, signal.default_int_handler)

@prelit.kernel
def spin():
    prelit.barrier()
    if prelit.global_index() == {item}:
        signal.pthread_kill(main, signal.SIGINT)
        {loop}
    prelit.barrier()

main = threading.get_ident()
try:
    spin(ndrange=8, backend="interpreter")
except KeyboardInterrupt:
    print("threads", threading.active_count())
"""


@pytest.mark.parametrize(
    ("item", "loop"),
    [(0, "while True: pass"), (5, "while True: pass"), (5, "sum(k for k in range(2**60))")],
)
def test_ctrl_c_leaves_no_thread_behind(tmp_path, item, loop):
    result = run_script(tmp_path, INTERRUPTED.format(item=item, loop=loop))
    assert (result.stdout, result.stderr) == ("threads 1\n", "")
