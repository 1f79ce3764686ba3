"""Where the time goes, for any program: imports, compiles, children and unknown compilers."""

import math
import os
import sys
from dataclasses import replace

import pytest

from prelit_harness.asv import startup_benchmarks
from prelit_harness.cli.main import main
from prelit_harness.measure.phases import first_kernel_phases
from prelit_harness.measure.profiles import profile_of
from prelit_harness.render.flame_graph import flame_graph
from prelit_harness.render.markdown import as_markdown
from prelit_harness.render.summaries import summarise
from prelit_harness.render.summaries.profile import profile_tables
from prelit_harness.results.files import open_result
from prelit_harness.runs import Event, Import, Run, Script


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PRELIT_CACHE_DIR", str(tmp_path))
    monkeypatch.chdir(tmp_path)


def written_run():
    imports = Import("library", 1, 61), Import("slow", 2, 22), Import("lazy", 31, 33)
    events = (
        Event(
            "compiled", "outer", "", 30, {"compile": 15}, stack="numba", caller="library:7"
        )._replace(finished=50, helper_seconds=5, remedy="Add cache=True"),
        Event("inferred", "inner", "", 40, {"compile": 5}, stack="numba", finished=45),
        Event("compiled", "apart", "", 70, {"compile": 9}, stack="jax", in_child=True),
        Event("loaded", "kept", "", 80, {"load": 4, "run": 6}, finished=84),
    )
    return Run(Script("script.py"), 0, 100, 0, 0, (), events, frozenset(), all_imports=imports)


def test_rows_add_up_and_each_compile_is_under_its_import():
    tree, functions, changes = profile_tables(profile_of(written_run()))
    assert [row.cells for row in tree.rows] == [
        ["the program", "100000.0", "36000.0"],
        ["  import library", "60000.0", "20000.0"],
        ["    import slow", "20000.0", "20000.0"],
        ["    compile outer, from library:7", "20000.0", "15000.0"],
        ["      compile inner", "5000.0", "5000.0"],
        ["  load kept", "4000.0", "4000.0"],
    ]
    assert [row.cells[0] for row in functions.rows] == ["outer", "apart", "inner", "kept"]
    assert [row.cells for row in changes.rows] == [
        ["Have library import slow only where it is used", "20.00"],
        ["Add cache=True: outer", "20.00"],
    ]


def test_short_imports_do_not_hide_their_compiles():
    imports = tuple(Import(f"part{n}", n, n + 1) for n in range(1000))
    events = tuple(
        Event("compiled", f"f{n}", "", n + 0.125, {"compile": 0.75}, finished=n + 0.875)
        for n in range(1000)
    )
    profile = profile_of(replace(written_run(), finished=1000, events=events, all_imports=imports))
    assert [row.cells[:2] for row in profile_tables(profile)[0].rows[1:]] == [
        ["  1000 shorter imports", "250000.0"],
        ["  1000 shorter compiles", "750000.0"],
    ]
    boxes = flame_graph(profile, "").boxes
    assert [(x.kind, x.left, x.width) for x in boxes[1:]] == [
        ("import", 0, 25),
        ("compile", 25, 75),
    ]


def test_other_imports_are_a_phase_of_their_own():
    phases = {name: x for name, x in first_kernel_phases(written_run()).items() if x}
    assert phases == {"imports": 40, "script": 20, "compile": 20, "load": 4, "run": 6}


def test_program_that_only_imports_is_measured(write_script, tmp_path):
    (tmp_path / "library").mkdir()
    write_script("import colorsys", name="library/__init__.py")
    write_script("import this_one", name="library/part.py")
    write_script(name="this_one.py")
    assert main(["latency", "--rounds=1", "--json=out", "-c", "import library.part"]) == 0
    latency = open_result("out")
    imports = latency.warm.profile.imports
    assert (latency.subject.stack, latency.subject.kernel) == ("python", "")
    assert [(x.module, x.parent) for x in imports] == [
        ("library", None),
        ("colorsys", 0),
        ("library.part", None),
        ("this_one", 2),
    ]
    assert latency.warm.seconds == pytest.approx(latency.warm.script_seconds)


@pytest.mark.parametrize("method", ["spawn", "fork"] if os.name == "posix" else ["spawn"])
def test_compiles_of_child_processes_count(write_script, run, method):
    write_script(launches=True, name="launching.py")
    script = write_script(f"""
        import multiprocessing
        if __name__ == "__main__":
            child = multiprocessing.get_context({method!r}).Process(
                target=__import__, args=["launching"]
            )
            child.start()
            child.join()
    """)
    assert [(x.kind, x.in_child, x.caller) for x in run(script).events] == [
        ("compiled", True, "launching:10")
    ]


def test_child_keeps_its_path_and_its_own_sitecustomize(write_script, run, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    write_script("import sys; sys.is_customised = True", name="sitecustomize.py")
    check = "import sys; print(sys.is_customised, [x for x in sys.path if 'startup' in x])"
    source = f"import subprocess; subprocess.run([{sys.executable!r}, '-c', {check!r}])"
    assert run(write_script(source)).output == run(write_script("print(True, [])")).output


@pytest.mark.parametrize(
    ("module", "options", "named"),
    [
        ("triton", [], "Triton"),
        ("warp", [], "warp (this release has changed"),
        ("warp", ["--stack=numba"], "warp (left out by --stack)"),
    ],
)
def test_unobserved_compiler_is_named_and_not_counted_as_zero(
    write_script, capsys, module, options, named
):
    write_script(name=f"{module}.py")
    assert main(["explain", *options, "-m", write_script(f"import {module}").path.stem]) == 0
    output = capsys.readouterr().out
    assert named in output
    assert "0 kernels" not in output


@pytest.mark.parametrize(
    "source",
    [
        "import subprocess, sys; subprocess.run([sys.executable, '-c', 'import triton'])",
        "import os, triton; os._exit(0)",
    ],
)
def test_unobserved_compiler_is_named_in_a_child_and_after_a_crash(write_script, capsys, source):
    write_script(name="triton.py")
    assert main(["explain", "-c", source]) == 0
    assert "Not observed, and so in no count or time of compiles: Triton" in capsys.readouterr().out


def test_rows_include_pythons_start_and_exit(write_script, run):
    tree, *_ = profile_tables(profile_of(replace(written_run(), process_seconds=103)))
    assert tree.rows[-1].cells == ["Python's start-up and exit", "3000.0", "3000.0"]
    assert sum(float(row.cells[2]) for row in tree.rows) == 103_000
    assert profile_of(run(write_script())).outside_seconds > 0


def test_explanation_is_saved_drawn_and_not_compared(write_script, capsys):
    script = write_script("raise SystemExit(3)", launches=True)
    assert main(["explain", "--json=out", str(script.path)]) == 1
    explanation = open_result("out")
    assert "exit status 3" in explanation.failure
    assert [x.function for x in explanation.profile.compiles] == ["[bold]step"]
    assert r"\[bold\]step" in as_markdown(summarise(explanation))
    assert main(["report", "out"]) == 0
    assert main(["compare", "out", "out"]) == 2


def test_asv_benchmarks_start_cold_and_warm(write_script, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    note = f"def call(): print(event.kind, file=open({str(tmp_path / 'log')!r}, 'a'))"
    write_script(note, launches=True, name="library.py")
    benchmarks = startup_benchmarks("library", "library.call()", rounds=1)()
    for track, kind in (
        (benchmarks.track_first_call_cold, "compiled"),
        (benchmarks.track_first_call_warm, "loaded"),
    ):
        assert (track() > 0, track.unit) == (True, "seconds")
        assert (tmp_path / "log").read_text().split()[-1] == kind
    assert benchmarks.track_warm_compiles() == 0
    assert type(benchmarks).__name__ != startup_benchmarks("other").__name__
    write_script(name="triton.py")
    assert math.isnan(startup_benchmarks("triton", "pass", rounds=1)().track_warm_compiles())
