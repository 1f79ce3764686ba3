import os
import re
import select
import signal
import subprocess
import sys

import pytest

from prelit_harness.cli.main import main

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs process groups and named pipes")

# The script and its child hold a named pipe open, so its end of file shows that both are gone.
WITH_CHILD = """
    import subprocess, sys, time
    pipe = open(sys.argv[1], "wb", buffering=0)
    subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"], stdout=pipe)
    pipe.write(b"started")
    time.sleep(float(sys.argv[2]))
"""


@pytest.fixture
def pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as file:
        yield file


def read(pipe):
    assert select.select([pipe], [], [], 60)[0], "a process still holds the pipe"
    return pipe.read(100)


def test_report_shows_counts_and_names_as_text(write_script, temporary_folder, capsys):
    script = write_script(launches=True)
    assert main(["latency", "--rounds", "1", str(script.path)]) == 0
    report = capsys.readouterr().out
    assert "([bold]step)" in report
    assert re.search(r"kernels compiled +1 +0\b", report)
    assert re.search(r"kernels loaded +0 +1\b", report)
    assert re.search(r"import numpy +- +- +\d", report)
    assert not list(temporary_folder.iterdir())


def test_control_characters_never_reach_the_terminal(write_script, capsys):
    script = write_script(launches=True)
    assert main(["latency", "--rounds", "1", str(script.path), "\x1b[2J"]) == 0
    assert "\\x1b[2J" in capsys.readouterr().out


@pytest.mark.parametrize("separator", [[], ["--"]])
def test_words_after_the_script_are_the_scripts(write_script, capsys, separator):
    script = write_script("import sys; sys.exit(repr(sys.argv[1:]))")
    words = ["--", "--rounds", "0", "-h"]
    assert main(["latency", *separator, str(script.path), *words]) == 1
    assert repr(words) in capsys.readouterr().err


def test_option_after_the_script_is_pointed_out(write_script, capsys):
    main(["latency", str(write_script().path), "--json=out.json"])
    assert "--json follows the script" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("raise ValueError('no such plate')", "ValueError: no such plate"),
        ("raise SystemExit(3)", "failed with exit status 3"),
        ("def broken(:", "SyntaxError"),
        ("input()", "EOFError"),
        ("import os; os._exit(0)", "skipped Python's exit handlers"),
        ("import os; os.write(2, b'noise \\xff\\n' * 10**5 + b'cause'); os._exit(1)", "cause"),
        pytest.param("import os; os.kill(os.getpid(), 9)", "killed by signal 9", marks=posix_only),
    ],
)
def test_unmeasurable_script_is_explained(write_script, temporary_folder, capsys, source, message):
    script = write_script(source)
    assert main(["latency", str(script.path)]) == 1
    output, errors = capsys.readouterr()
    assert errors.startswith(f"prelit latency: {script.path} ")
    assert message in errors
    assert len(errors.splitlines()) < 25
    assert output == ""
    assert not list(temporary_folder.iterdir())


@pytest.mark.parametrize(("name", "message"), [("no.py", "does not exist"), ("", "is not a file")])
def test_missing_script_is_explained(tmp_path, temporary_folder, capsys, name, message):
    assert main(["latency", str(tmp_path / name)]) == 1
    assert capsys.readouterr().err == f"prelit latency: {tmp_path / name} {message}\n"
    assert not list(temporary_folder.iterdir())


@pytest.mark.parametrize(
    "words",
    [
        "",
        "latency",
        "latency -m",
        "latency --rounds 0 script.py",
        "latency --rounds many script.py",
        "latency --timeout 0 script.py",
        "latency --timeout nan script.py",
    ],
)
def test_bad_options_print_the_usage(capsys, words):
    with pytest.raises(SystemExit, match="2"):
        main(words.split())
    assert capsys.readouterr().err.startswith("usage: prelit")


@posix_only
def test_no_process_outlives_a_run(write_script, pipe, temporary_folder, capsys):
    script = write_script(WITH_CHILD).path
    words = [str(script), str(script.with_name("pipe"))]
    assert main(["latency", "--stack=prelit", *words, "0"]) == 1
    assert "launched no kernel" in capsys.readouterr().err
    assert [read(pipe), read(pipe)] == [b"started", b""]

    assert main(["latency", "--timeout", "3", *words, "600"]) == 1
    assert "was stopped at the timeout of 3 s" in capsys.readouterr().err
    assert [read(pipe), read(pipe)] == [b"started", b""]
    assert not list(temporary_folder.iterdir())


@posix_only
def test_stopping_the_command_stops_the_script(write_script, pipe, temporary_folder):
    script = write_script(WITH_CHILD).path
    words = ["latency", script, script.with_name("pipe"), "600"]
    with subprocess.Popen([sys.executable, "-m", "prelit_harness", *words]) as command:
        try:
            assert read(pipe) == b"started"
        finally:
            command.terminate()
    assert command.returncode == 128 + signal.SIGTERM
    assert read(pipe) == b""
    assert not list(temporary_folder.iterdir())


def test_version_is_that_of_the_installed_release(capsys, monkeypatch):
    monkeypatch.setattr("importlib.metadata.version", {"prelit": "7.8"}.get)
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == "prelit 7.8\n"
