"""Whatever a kernel used takes effect when it changes, in a live process and in a new one."""

import shutil

import pytest

from prelit_cpu import runnable_machines
from prelit_test_support.scratch_projects import Project, compiled, free, loaded, recompiled

from .captured_changes import CHANGES, OF_NUMBERS
from .package_copies import append, copy_package

LAUNCH = "import main; launch(main.apply, 5)"


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    project.write(
        library="""
        def scale(x):
            return 2 * x
        """,
        main="""
        import library

        @prelit.kernel
        def apply(out, x):
            out[0] = library.scale(x) + 1
        """,
    )
    return project


@pytest.fixture(scope="module")
def histories(tmp_path_factory):
    """Take all the changes through the same few processes; each has a module of its own."""
    project = Project(tmp_path_factory.mktemp("changes"))
    for name, change in CHANGES.items():
        project.write(**{f"m_{name}": change.module(f"k_{name}")})
        project.write_bytes(f"{name}.change", change.change.encode())
    steps = {name: {} for name in CHANGES}

    def launch_all(process, step, changed):
        for name in CHANGES:
            process.do(f"import m_{name} as m")
            if changed:
                path = str(project.folder / f"{name}.change")
                process.do(f"exec(compile({CHANGES[name].change!r}, {path!r}, 'exec'), vars(m))")
            outcome = process("launch(*m.arguments())")
            steps[name][step] = outcome, process("in_python(*m.arguments())").value

    with project.start() as process:
        launch_all(process, "first", changed=False)
        launch_all(process, "again", changed=False)
        shutil.copytree(project.store, before := project.folder / "before")
        launch_all(process, "changed live", changed=True)
    with project.start(PRELIT_CACHE_DIR=str(before)) as process:
        launch_all(process, "changed before the start", changed=True)
    with project.start() as process:
        launch_all(process, "undone", changed=False)
        launch_all(process, "redone live", changed=True)
    return steps


@pytest.mark.parametrize("name", CHANGES)
def test_change_takes_effect_and_both_states_stay_stored(histories, name):
    change, history = CHANGES[name], histories[name]
    old, new = history["first"][1], history["changed live"][1]
    assert old != new
    assert {step: outcome for step, (outcome, _) in history.items()} == {
        "first": compiled(old),
        "again": free(old),
        "changed live": (new, change.compiles, 0, change.invalidates),
        "changed before the start": (new, change.compiles, 1 - change.compiles, change.invalidates),
        "undone": loaded(old),
        "redone live": free(new) if name in OF_NUMBERS else loaded(new, change.compiles),
    }


def test_helper_edited_in_another_file(project):
    assert project.run(LAUNCH) == compiled(11)
    project.edit("library", "2 * x", "3 * x")
    assert project.run(LAUNCH) == recompiled(16)
    project.edit("library", "3 * x", "2 * x")
    assert project.run(LAUNCH) == loaded(11)


def test_edits_that_keep_the_size_and_the_timestamp(project):
    path = project.folder / "library.py"
    with project.start() as process:
        assert process(LAUNCH) == compiled(11)
        shutil.copystat(path, stamp := shutil.copy(path, project.folder / "stamp"))
        project.edit("library", "2 * x", "3 * x")
        shutil.copystat(stamp, path)
        assert process(f"reload(main.library); {LAUNCH}") == recompiled(16)


def test_kernel_edited_and_reloaded(project):
    with project.start() as process:
        assert process(LAUNCH) == compiled(11)
        process.do("old = main.apply")
        project.edit("main", "+ 1", "+ 2")
        assert process(f"reload(main); {LAUNCH}") == compiled(12)
        assert process("launch(old, 5)") == free(11)
        project.edit("main", "+ 2", "+ 3")
        process.do("reload(main); old.function.__code__ = main.apply.function.__code__")
        assert process("launch(old, 5)") == compiled(13)


@pytest.mark.parametrize(
    ("module", "old", "new", "edited"), [("library", "2 *", "3 *", 16), ("main", "+ 1", "+ 2", 12)]
)
def test_file_edited_after_import_neither_runs_nor_poisons(project, module, old, new, edited):
    with project.start() as process:
        process.do("import main")
        project.edit(module, old, new)
        refusal = process(LAUNCH)
        assert refusal == free(refusal.value)
        assert f"{module}.py has changed since" in refusal.value
        assert "reload the module" in refusal.value
        assert project.run(LAUNCH) == compiled(edited)
        assert process(LAUNCH) == refusal
        project.edit(module, new, old)
        assert process(LAUNCH)[:2] == (11, 1)
    assert project.run(LAUNCH) == loaded(11)


def test_stored_code_serves_a_file_edited_after_import(project):
    assert project.run(LAUNCH) == compiled(11)
    with project.start() as process:
        process.do("import main")
        project.edit("library", "2 *", "3 *")
        project.edit("main", "+ 1", "+ 2")
        assert process(LAUNCH) == loaded(11)


def test_new_signature_after_an_edit_compiles_what_was_imported(project):
    with project.start() as process:
        assert process(LAUNCH) == compiled(11)
        project.edit("library", "2 * x", "30 * x")
        process.do("import linecache; linecache.checkcache()")  # as showing any traceback does
        assert process("launch(main.apply, 5.0)") == compiled(11)
    assert project.run("import main; launch(main.apply, 5.0)") == recompiled(151)


def test_default_edited_after_import_keeps_its_imported_value(project):
    project.edit("library", "(x):\n    return 2", "(x, k=2):\n    return k")
    with project.start() as process:
        process.do("import main")
        project.edit("library", "k=2", "k=3")
        assert process(LAUNCH) == compiled(11)
    assert project.run(LAUNCH) == recompiled(16)


def test_each_option_has_code_of_its_own(project):
    project.write(
        options="""
        def body(out, x, i):
            out[0] = x[i]
        whole = np.arange(9.0)
        def run(launch, **options):
            return launch(prelit.kernel(**options)(body), whole[:2], 5)
        """
    )
    for cost in compiled, loaded:
        with project.start() as process:
            process.do("from options import run")
            for fastmath in False, True:
                assert process(f"run(launch, fastmath={fastmath}, boundscheck=False)") == cost(5)
                checked = process(f"run(launch, fastmath={fastmath})")
                assert checked == cost(checked.value)
                assert checked.value.startswith("IndexError")


def test_optimise_flag_removes_assertions(project):
    project.edit("library", "    return", "    assert x < 0\n    return")
    assert project.run(LAUNCH).value.startswith("AssertionError")
    assert project.run(LAUNCH, "-O") == compiled(11)
    failure = project.run(LAUNCH)
    assert failure == loaded(failure.value)
    assert failure.value.startswith("AssertionError")


@pytest.mark.skipif(len(runnable_machines()) < 2, reason="this CPU runs one machine's code")
def test_another_cpu_has_code_of_its_own(project):
    from prelit_compiler.targets.cpu.machines import MACHINES

    project.write(
        lanes="""
        from prelit_cpu import CPUBackend

        @prelit.kernel
        def count(out):
            out[0] = prelit.subgroup_size()
        """
    )
    for cost in compiled, loaded:
        with project.start() as process:
            process.do("from lanes import *")
            for machine in runnable_machines():
                outcome = process(f"launch(count, backend=CPUBackend({machine!r}))")
                assert outcome == cost(MACHINES[machine].lanes)


@pytest.mark.parametrize(
    ("package", "file"),
    [
        ("llvmlite", "_version.py"),
        ("prelit_llvm", "linker.py"),
        ("prelit_cache", "edges.py"),
        ("prelit_compiler", "library/scalars/arithmetic.py"),
        ("prelit_cpu", "__init__.py"),
    ],
)
def test_another_compiler_compiles_again_and_a_mere_copy_does_not(project, package, file):
    assert project.run(LAUNCH) == compiled(11)
    copy = copy_package(package, project.folder)
    assert project.run(f"import {package}; {package}.__path__[0]").value == str(copy)
    assert project.run(LAUNCH) == loaded(11)
    append(copy / file, "\nEDITED = True\n")
    assert project.run(LAUNCH) == compiled(11)


def test_another_prelit_with_other_opcodes_gets_launch_code_of_its_own(project):
    assert project.run(LAUNCH) == compiled(11)
    copy_package("prelit", project.folder)
    project.edit("prelit/runtime/structs", ") = OPCODES", ") = reversed(OPCODES)")
    append(project.folder / "prelit/runtime/structs.py", "LAUNCHER_VERSION += 1\n")
    assert project.run(LAUNCH).value == 11


def test_compiler_upgraded_under_a_live_process_does_not_poison_the_old_ones_entries(project):
    copy = copy_package("prelit_compiler", project.folder)
    file = copy / "frontend/expressions.py"
    original = file.read_bytes()
    assert project.run(LAUNCH) == compiled(11)
    with project.start() as process:
        assert process(LAUNCH) == loaded(11)  # which has not imported the front end yet
        append(file, "\nOPERATORS[ast.Add] = operator.sub\n")
        process("launch(main.apply, 5.0)")
    file.write_bytes(original)
    assert project.run("import main; launch(main.apply, 5.0)").value == 11


def test_compiler_edited_under_a_live_process_stores_until_an_edited_module_is_loaded(project):
    copy = copy_package("prelit_compiler", project.folder)
    file = copy / "transforms/dead_code.py"
    original = file.read_bytes()
    with project.start() as process:
        assert process(LAUNCH) == compiled(11)
        # Modules were imported after the first compile, so this one looks at the files too.
        assert process("import numpy; launch(main.apply, numpy.float32(5))") == compiled(11)
        append(file, "\nEDITED = True\n")
        assert process("launch(main.apply, 5.0)") == compiled(11)
        process.do("import importlib, prelit_compiler.transforms.dead_code as edited")
        process.do("importlib.reload(edited)")
        assert process("launch(main.apply, numpy.int8(5))") == compiled(11)
    file.write_bytes(original)
    assert project.run("import main; launch(main.apply, 5.0)") == loaded(11)
    assert project.run("import main, numpy; launch(main.apply, numpy.int8(5))") == compiled(11)


def test_library_function_patched_under_its_own_name(project):
    project.edit("library", "2 * x", "math.ulp(x) > 0")
    with project.start() as process:
        assert process(LAUNCH) == compiled(2)
        project.write(patch="def ulp(x):\n    return 0\nmath.ulp = ulp")
        assert process(f"import patch; {LAUNCH}") == recompiled(1)
