"""`prelit explain`, on written-out logs and a compiler in miniature."""

import os
import signal
import subprocess
import sys

import pytest

from prelit_harness.cli.main import main
from prelit_harness.render.terminal import print_explanation
from prelit_harness.runs import Event

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals")


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PRELIT_CACHE_DIR", str(tmp_path))
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)


def compiled(name, reason, milliseconds, *through):
    times = {"infer": milliseconds / 1e3, "run": 5.0}
    return Event("compiled", name, reason, 0.0, times, "int8[:]", "cpu", through)


def test_compiles_gather_under_their_causes_costliest_first(capsys):
    long = "[bold]:smile:" + " word" * 40
    print_explanation(
        [
            compiled("[/red]", long, 1),
            compiled("near", "N changed", 2, "inner"),
            compiled("far", "N changed", 4, "inner", "outer"),
            compiled("far", "N changed", 8, "inner", "outer"),
            Event("invalidated", "far", "N changed", 0.0, {}),
            Event("loaded", "kept", "", 0.0, {"verify": 0.002, "run": 1.0}),
            Event("runtime_compiled", "launch", "", 0.0, {"generate": 0.03}),
        ]
    )
    assert capsys.readouterr().out.splitlines() == [
        "N changed  (3 compiles, 14.0 ms)",
        "└── inner  (3 compiles, 14.0 ms)",
        "    ├── outer  (2 compiles, 12.0 ms)",
        "    │   └── far(int8[:]) for cpu  (2 compiles, 12.0 ms)",
        "    └── near(int8[:]) for cpu  (2.0 ms)",
        "",
        f"{long}  (1.0 ms)",
        "└── [/red](int8[:]) for cpu  (1.0 ms)",
        "",
        "4 kernels compiled in 15.0 ms, 1 kernel loaded in 2.0 ms, "
        "shared launch code compiled in 30.0 ms.",
    ]


def test_script_runs_once_with_its_arguments_and_the_users_cache(write_script, capsys):
    script = write_script("import sys; print(sys.argv[1:], file=sys.stderr)", launches=True)
    for summary in ("1 kernel compiled", "1 kernel loaded"):
        assert main(["explain", str(script.path), "--timeout", "x"]) == 0
        output, errors = capsys.readouterr()
        assert summary in output
        assert errors.count("['--timeout', 'x']") == 1


@pytest.mark.parametrize(
    ("ending", "status", "message"),
    [
        ("raise ValueError('no such plate')", 1, "ValueError: no such plate"),
        ("os._exit(3)", 1, "failed with exit status 3"),
        ("os._exit(0)", 0, ""),
        pytest.param("os.kill(os.getpid(), 9)", 1, "killed by signal 9", marks=posix_only),
    ],
)
def test_compiles_outlive_the_script(
    write_script, temporary_folder, capsys, ending, status, message
):
    assert main(["explain", str(write_script(ending, launches=True).path)]) == status
    output, errors = capsys.readouterr()
    assert "[bold]step()" in output
    assert message in errors
    assert not list(temporary_folder.iterdir())


def test_script_that_ignores_the_interrupt_is_killed(write_script, capsys, monkeypatch):
    monkeypatch.setattr("prelit_harness.measure.processes._SECONDS_TO_UNWIND", 0.1)
    hang = "import signal, time; signal.signal(signal.SIGINT, signal.SIG_IGN); time.sleep(600)"
    assert main(["explain", "--timeout", "3", str(write_script(hang, launches=True).path)]) == 1
    output, errors = capsys.readouterr()
    assert "[bold]step()" in output
    assert "was stopped at the timeout of 3 s" in errors


@posix_only
def test_ctrl_c_shows_the_compiles_and_where_the_script_was(write_script):
    hang = "import time; time.sleep(0.2); os.kill(os.getppid(), 2); time.sleep(600)"
    script = write_script(hang, launches=True)
    result = subprocess.run(
        [sys.executable, "-m", "prelit_harness", "explain", script.path],
        capture_output=True,
        text=True,
        preexec_fn=lambda: signal.signal(
            signal.SIGINT, signal.SIG_DFL
        ),  # a background job's is off
    )
    assert result.returncode == 128 + signal.SIGINT
    assert "[bold]step()" in result.stdout
    assert "was interrupted" in result.stderr
    assert "time.sleep(600)" in result.stderr


def test_names_need_not_fit_the_outputs_encoding(write_script, monkeypatch):
    script = write_script("event.name = '\\u70ed'; record(event)", launches=True)
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    command = [sys.executable, "-m", "prelit_harness", "explain", script.path]
    assert b"\\u70ed()" in subprocess.check_output(command)


def test_script_without_kernels_is_no_error_but_a_missing_one_is(write_script, capsys):
    assert main(["explain", str(write_script().path)]) == 0
    output, errors = capsys.readouterr()
    assert (output.splitlines()[0], errors) == ("0 kernels compiled, 0 kernels loaded.", "")
    assert main(["explain", "no.py"]) == 1
    assert capsys.readouterr() == ("", "prelit explain: no.py does not exist\n")
