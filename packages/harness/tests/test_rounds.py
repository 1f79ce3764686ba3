import os

import pytest

from prelit_harness.errors import MeasurementError
from prelit_harness.latency import measure_latency
from prelit_harness.measure.rounds import Case, interleave, measure_cases
from prelit_harness.probes.stacks import Stack
from prelit_harness.runs import Script


def test_each_round_has_every_name_and_starts_with_the_next():
    assert "".join(interleave("abc", 4)) == "abc" + "bca" + "cab" + "abc"


def test_cold_runs_always_compile_and_warm_runs_never(write_script, tmp_path, monkeypatch):
    monkeypatch.setenv("PRELIT_CACHE_DIR", str(tmp_path / "own"))
    latency = measure_latency(write_script(launches=True), rounds=3)
    assert [each.counts["compiled"] for each in latency.cold.samples] == [1, 1, 1]
    assert [each.counts["loaded"] for each in latency.warm.samples] == [1, 1, 1]
    assert latency.warm.counts["compiled"] == 0
    assert [list(each.phases) for each in latency.floor.samples] == [["import numpy"]] * 3
    assert "numpy" in latency.floor.packages
    assert "prelit_cache" in latency.warm.packages - latency.floor.packages
    assert not (tmp_path / "own").exists()


def test_no_timed_run_compiles_bytecode(write_script, sandbox, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    write_script(name="when_compiled.py")
    write_script(name="when_loaded.py")
    source = """
        import sys

        def note(what, arguments):
            if what == "compile" and "when_" in str(arguments[1]):
                record(Event("bytecode", arguments[1]))

        sys.addaudithook(note)
        __import__(f"when_{event.kind}")
    """
    script, every_run = write_script(source, launches=True), []
    cases = {warm: Case(script, warm, every_run.append) for warm in (False, True)}
    timed = measure_cases(sandbox, cases, rounds=1)
    assert [run.count("bytecode") for run in every_run] == [1, 1, 0, 0]
    assert timed == {False: [every_run[2]], True: [every_run[3]]}
    assert not (tmp_path / "__pycache__").exists()


def test_another_stacks_cache_is_private_too(write_script, sandbox):
    path = write_script("import os; open(os.environ['PEER_CACHE'] + '/entry', 'x').close()").path
    cache = sandbox.new_folder()
    sandbox.run(Script(path, stack=Stack("peer", ("peer",), "PEER_CACHE")), cache)
    assert os.listdir(cache) == ["entry"]


def test_drivers_caches_are_private_unless_the_script_names_one(write_script, sandbox, monkeypatch):
    monkeypatch.setenv("POCL_CACHE_DIR", "the user's")
    source = """
        from os import environ
        assert environ["POCL_CACHE_DIR"].startswith(environ["PRELIT_CACHE_DIR"])
        assert environ["CUDA_CACHE_PATH"] == "shared"
    """
    script = Script(write_script(source).path, environment=(("CUDA_CACHE_PATH", "shared"),))
    sandbox.run(script, sandbox.new_folder())


def test_script_without_a_kernel_runs_only_once(write_script, tmp_path):
    tally = tmp_path / "tally"
    script = write_script("import sys; open(sys.argv[1], 'a').write('x')", str(tally))
    with pytest.raises(MeasurementError, match="launched no kernel"):
        measure_latency(script)
    assert tally.read_text() == "x"
