"""`prelit precompile`, and what a process does with the image that it wrote."""

import re
import shutil
import sys

import pytest

import prelit
from prelit.precompiling import PORTABLE_TARGETS
from prelit_cache.images.reader import MAGIC
from prelit_cpu import runnable_machines
from prelit_test_support.scratch_projects import Project, compiled, free, loaded, recompiled

MODULES = {
    "other": """
        @prelit.kernel
        def borrowed(out):
            out[0] = 5

        @prelit.workload
        def not_the_librarys():
            raise SystemExit("another package's workload ran")
    """,
    "library/__init__": """
        import other
        SCALE = 2

        def scaled(x):
            return SCALE * x

        @prelit.kernel
        def first(out, x):
            out[0] = scaled(x)

        @prelit.kernel
        def second(out, x):
            out[0] = x + 1

        @prelit.function
        def at_import(x):
            return -x

        def reached():
            out = np.zeros(1)
            first(out, 1.0, ndrange=1)
            second(out, 1.0, ndrange=1, backend="interpreter")
            other.borrowed(out, ndrange=1)
    """,
    "library/deep/workloads": """
        import library

        @prelit.workload
        def both_scales():
            library.reached()
            library.SCALE = 3
            library.reached()
            library.at_import(1)

        library.at_import(1)
    """,
    "library/__main__": "raise SystemExit('a module without workloads was imported')",
}
FIRST, SECOND = (f"import library; launch(library.{name}, 4.0)" for name in ("first", "second"))
HOST = f"cpu:{runnable_machines()[0]}"
ONE_TARGET = "--target", "cpu"


def precompile(project, *arguments, status=0, **variables):
    run = project.python("-m", "prelit_harness", "precompile", *arguments, **variables)
    assert run.returncode == status, run.stdout + run.stderr
    return run


def rows(run, status):
    """The kernels and targets that the progress lists so."""
    pattern = rf"^{status} +[\d.]+ ms +[\d.]+ kB +(\S+) +(\w+)\("
    return sorted((name, target) for target, name in re.findall(pattern, run.stdout, re.M))


def image_of(project, package="library"):
    return project.folder / package / "__prelit__" / "image"


def new_project(root):
    project = Project(root)
    project.write(**MODULES)
    return project


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = new_project(tmp_path_factory.mktemp("built"))
    return project, precompile(project, "library", PYTHONHASHSEED="1", PRELIT_COMPILE="never")


@pytest.fixture
def project(built, tmp_path):
    """A copy at another path, with an empty store."""
    project = Project(tmp_path)
    shutil.copytree(built[0].folder, project.folder, dirs_exist_ok=True)
    return project


def test_default_targets_get_every_launch_with_its_time_and_size(built):
    machines = "x86-64-v2", "x86-64-v3", "x86-64-v4", "aarch64"
    machines += "x86-64-v3-windows", "aarch64-macos"
    names = "at_import", "borrowed", "first", "first", "second"
    assert rows(built[1], "compiled") == sorted((n, f"cpu:{m}") for n in names for m in machines)
    assert not list(built[0].store.glob("*/entries/*"))


def test_image_serves_with_no_compiler_source_store_or_home(project):
    with project.start("-Werror", PRELIT_CACHE_DIR="", XDG_CACHE_HOME="", HOME="none") as process:
        process.do("import library, other, prelit")
        assert process(FIRST) == loaded(8)
        assert process("library.SCALE = 3\n" + FIRST) == loaded(12)
        assert process(SECOND) == loaded(5)
        assert process("launch(other.borrowed)") == loaded(5)
        assert process("library.at_import(2)") == loaded(-2)
        unwanted = "{'llvmlite', 'prelit_cache.keys.source', 'prelit_cache.store.writer'}"
        assert process(f"sorted({unwanted} & set(sys.modules))") == free([])
        assert process("prelit.dispatch.identity.installation.cache_info().misses") == free(0)
        places = process("[(x.target, x.reason) for x in prelit.events() if x.name == 'second']")
        assert places.value == [[HOST, "found in the package image of library"]]


def test_another_packages_kernel_is_served_whichever_is_imported_first(project):
    for imports in ("other, library", "library, other"):
        assert project.run(f"import {imports}; launch(other.borrowed)") == loaded(5)
    with project.start() as process:  # also after a launch has found no image
        assert process("import other; launch(other.borrowed, dtype='int8')") == compiled(5)
        assert process("import library; launch(other.borrowed)") == loaded(5)


@pytest.mark.skipif("x86-64-v3" not in runnable_machines(), reason="needs AVX2")
def test_best_target_that_the_host_runs_is_loaded_and_no_better(project):
    precompile(project, "library", "--target=cpu:x86-64-v2", "--target=cpu:x86-64-v3")
    with project.start() as process:
        process.do("import library, prelit; from prelit_cpu import CPUBackend")
        for machine, outcome, target in [
            (None, loaded(5), "cpu:x86-64-v3"),
            ("x86-64-v2", loaded(5), "cpu:x86-64-v2"),
            ("x86-64", compiled(5), "cpu:x86-64"),
        ]:
            assert (
                process(f"launch(library.second, 4.0, backend=CPUBackend({machine!r}))") == outcome
            )
            assert process("prelit.events()[-1].target").value == target
        process.do("cpu = CPUBackend('x86-64-v2'); cpu._toolchain.image_targets = ()")
        assert process("launch(library.second, 4.0, backend=cpu)") == compiled(5)


def test_stale_kernel_costs_only_itself_and_only_it_is_done_again(project):
    project.edit("library/__init__", "SCALE * x", "SCALE + x")
    with project.start() as process:
        assert (process(FIRST), process(SECOND)) == (recompiled(6), loaded(5))
    before = image_of(project).read_bytes()
    errors = precompile(project, "library", "--check", status=1).stderr
    assert f"lacks first(float64[:], float) for {HOST}: the body of helper library.scaled" in errors
    assert "second" not in errors and image_of(project).read_bytes() == before
    run = precompile(project, "library")
    assert {name for name, _ in rows(run, "compiled")} == {"first"}
    assert len(rows(run, "reused")) == 3 * len(PORTABLE_TARGETS)

    fresh = image_of(project).read_bytes()
    image_of(project).unlink()
    precompile(project, "library")
    assert image_of(project).read_bytes() == fresh


def test_overload_that_an_entry_missed_invalidates_it(project):
    project.write(patch="@prelit.overload(operator.add, float, int)\ndef add(a, b): return a - b")
    with project.start() as process:
        assert (process("import patch;" + SECOND), process(FIRST)) == (recompiled(3), loaded(8))


def test_image_is_the_same_from_another_path_hash_seed_layout_and_target_order(built, tmp_path):
    project = new_project(tmp_path)
    project.edit("library/__init__", "import other\n", "import other\n\n# moved down\n")
    targets = [f"--target={x}" for x in reversed(PORTABLE_TARGETS)]
    precompile(project, "./library/", *targets, PYTHONHASHSEED="2")
    assert image_of(project).read_bytes() == image_of(built[0]).read_bytes()


def test_unchanged_package_is_up_to_date_and_a_dropped_launch_is_not(project):
    for options in (["--check"], []):
        run = precompile(project, "library", *options)
        assert "is up to date" in run.stdout and rows(run, "compiled") == []
    assert (
        "is also for cpu:"
        in precompile(project, "library", "--check", *ONE_TARGET, status=1).stderr
    )
    project.edit("library/__init__", "    other.borrowed(out, ndrange=1)\n", "")
    assert "nothing launches" in precompile(project, "library", "--check", status=1).stderr
    image_of(project).unlink()
    assert "there is no image" in precompile(project, "library", "--check", status=1).stderr


def test_image_survives_an_upgrade_which_the_next_write_takes_up(project):
    copy = shutil.copytree(prelit.__path__[0], project.folder / "new" / "prelit")
    with (copy / "dispatch/compile.py").open("a") as file:
        file.write("# another release\n")
    upgraded = {"first_on_path": [copy.parent]}
    assert project.run(FIRST, **upgraded) == loaded(8)
    precompile(project, "library", "--check", **upgraded)
    assert rows(precompile(project, "library", *ONE_TARGET, **upgraded), "reused") == []


@pytest.mark.parametrize(
    ("damage", "problem"),
    [
        (lambda content: b"", "is damaged"),
        (lambda content: content.replace(b"kernel", b"kernal"), "is damaged"),
        (lambda content: MAGIC + b"\xff" + content[len(MAGIC) + 1 :], "has image version 255"),
    ],
    ids=["emptied", "entries", "version"],
)
def test_unusable_image_is_skipped_explained_and_replaced(project, damage, problem):
    intact = image_of(project).read_bytes()
    image_of(project).write_bytes(damage(intact))
    project.write(script="import library\nassert library.at_import(3) == -3")
    for summary in ("1 kernel compiled", "0 kernels compiled"):  # also once the store has it
        run = project.python("-m", "prelit_harness", "explain", "script.py")
        assert (run.returncode, run.stderr) == (0, "") and summary in run.stdout
        assert f"Skipped {image_of(project)}: the package image of library {problem}" in run.stdout
    assert problem in precompile(project, "library", "--check", *ONE_TARGET, status=1).stderr
    precompile(project, "library")
    assert image_of(project).read_bytes() == intact


def test_unlisted_dtype_compiles_and_is_explained_by_the_image(project):
    with project.start() as process:
        assert process("import library; launch(library.first, 4.0, dtype='f4')") == compiled(8)
        reason = process("sys.modules['prelit'].events()[-1].reason").value
        assert reason == "argument `out` is float32[:], not float64[:]"


def test_from_records_a_test_run_with_its_children_and_expected_errors(project):
    project.write(
        test_it="""
        import library, os, pytest, subprocess, sys

        @prelit.kernel
        def broken(out):
            out[0] = {}

        def test_it():
            library.second(np.zeros(1, np.int8), 1, ndrange=1)
            with pytest.raises(prelit.CompileError):
                broken(np.zeros(1), ndrange=1)
            child = "import library, os; library.at_import(1.5); os._exit(0)"
            subprocess.run([sys.executable, "-c", child], check=True)
        """
    )
    command = f"'{sys.executable}' -m pytest -qq --capture=sys --no-header test_it.py"
    run = precompile(project, "library", *ONE_TARGET, "--from", command)
    assert re.search(r"refused .* broken\(float64", run.stdout)
    with project.start() as process:
        assert process("import library; launch(library.second, 1, dtype='int8')") == loaded(2)
        assert process("library.at_import(2.5)") == loaded(-2.5)
        assert process(FIRST) == compiled(8)


def test_from_finds_the_programs_of_an_environment_that_is_not_active(project):
    project.write_bytes("elsewhere/python", b"#!/bin/sh\nexit 9\n")
    (project.folder / "elsewhere" / "python").chmod(0o755)
    command = "python -c 'import library; library.at_import(1)'"
    path = str(project.folder / "elsewhere")
    run = precompile(project, "library", *ONE_TARGET, "--from", command, PATH=path)
    assert rows(run, "reused") == [("at_import", HOST)]


def test_workload_counts_whatever_its_file_is_called_and_must_not_exit(project):
    project.write(**{"library/01-first": "@prelit.workload\ndef leaves(): raise SystemExit(0)"})
    project.write(**{"library/.ipynb_checkpoints/copy": "prelit.workload(never_imported)"})
    before = image_of(project).read_bytes()
    errors = precompile(project, "library", status=1).stderr
    assert "the workload library.01-first.leaves() called sys.exit(0)" in errors
    assert image_of(project).read_bytes() == before


def test_further_targets_infer_nothing_again(project):
    project.write(
        script="import library\nlibrary.reached()\nprint(f'inferred {prelit.stats().inferred}')"
    )
    counts = []
    for targets in (ONE_TARGET, ()):
        image_of(project).unlink()
        run = precompile(project, "library", *targets, "--from", "script.py")
        counts += re.findall(r"inferred (\d+)", run.stdout)
    assert counts == ["4", "4"]


def test_gpu_targets_need_no_device(project):
    run = precompile(project, "library", "--target=cuda:sm_90", "--target=opencl")
    names = "borrowed", "first", "first", "second"  # a @function runs on the CPU alone
    assert rows(run, "compiled") == sorted((n, t) for n in names for t in ("cuda:sm_90", "opencl"))
    assert len(rows(precompile(project, "library", "--check"), "reused")) == 8


def test_package_in_a_namespace_serves_from_an_archive(tmp_path):
    project = Project(tmp_path)
    source = "@prelit.function\ndef f(x): return 2 * x\nprelit.workload(lambda: f(1))"
    project.write(**{"company/tools/__init__": source})
    precompile(project, "company.tools", *ONE_TARGET)
    archive = shutil.make_archive(tmp_path / "tools", "zip", project.folder)
    shutil.rmtree(project.folder / "company")
    step = "import company.tools; company.tools.f(4)"
    assert project.run(step, first_on_path=[archive]) == loaded(8)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent"], "there is no package 'absent'"),
        (["other"], "other is not a package in a folder"),
        (["library.deep"], "name library as a whole"),
        (["some-project"], "there is no package 'some-project'; give the name that imports it"),
        (["src"], "src holds no module; name a package within it"),
        (["./nowhere"], "is not the folder of a package"),
        (["empty"], "empty has no function marked @prelit.workload"),
        (["library", "--target", "cpu:z80"], "there is no CPU target 'z80'"),
        (["library", "--target", "abacus"], "there is no back-end 'abacus'"),
        (["library", "--target", "interpreter"], "compiles nothing"),
        (["library", "--from", "no-such-program"], "cannot run no-such-program"),
        (["library", "--from", "other.py"], "other.py launched no kernel"),
        (["library", "--from", "failing.py"], "failing.py failed with exit status 3"),
    ],
)
def test_bad_request_gets_a_message_and_leaves_the_image(project, arguments, message):
    project.write(failing="import library; library.at_import(1); exit(3)", **{"empty/__init__": ""})
    project.write(**{"src/inner/__init__": "prelit.workload(lambda: prelit.function(lambda: 1)())"})
    before = image_of(project).read_bytes()
    errors = precompile(project, *arguments, status=1).stderr
    assert message in errors and "Traceback" not in errors
    assert image_of(project).read_bytes() == before


def test_workload_is_the_function_itself_and_must_be_callable_alone():
    def run(size=1):
        raise AssertionError("marking it ran it")

    def generator():
        yield

    assert prelit.workload(run) is run
    for wrong, message in [
        (lambda size: None, "must need no arguments"),
        (generator, "no yield or async"),
        (print, "decorates a Python function"),
    ]:
        with pytest.raises(TypeError, match=message):
            prelit.workload(wrong)
