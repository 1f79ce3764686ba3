"""A start checks only those files of the compiler that a module's compiles used, and only once."""

import os

import pytest

from prelit_test_support.scratch_projects import Outcome, Project, compiled, free, loaded

from .package_copies import append, copy_package

KERNELS = """
@prelit.kernel
def add(out, x):
    out[0] = x + 1

@prelit.kernel
def erf(out, x):
    out[0] = x * math.erf(10 * x)
"""
ADD, ERF = "import main; launch(main.add, 5)", "import main; launch(main.erf, 5)"
OTHER_ERF = ERF.replace("main", "other")
#: Of the compiler's files, every compile imports the first, and only `erf`'s the second.
FRONT_END, ERF_FILE = "frontend/inference.py", "library/math/elementary/error_functions.py"
WATCH = """
import os
looked_at, stat = [], os.stat
os.stat = lambda path, **options: looked_at.append(os.path.basename(path)) or stat(path, **options)
"""


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    project.write(main=KERNELS)
    return project


@pytest.fixture
def compiler(project):
    return copy_package("prelit_compiler", project.folder)


def looks_in_a_warm_start(project, *launches):
    """How often it looks at the file that is always used, and at one that only `erf` uses."""
    with project.start() as process:
        process.do(WATCH)
        assert [process(each).loaded for each in launches] == [1] * len(launches)
        looked_at = process("looked_at").value
    return [looked_at.count(os.path.basename(file)) for file in (FRONT_END, ERF_FILE)]


def test_each_used_file_counts_whichever_process_used_it(project, compiler):
    assert project.run(ERF) == compiled(5)
    assert project.run(ADD) == compiled(6)
    append(compiler / ERF_FILE, "\nEDITED = True\n")
    assert project.run(ERF) == compiled(5)


def test_code_of_a_compiler_that_has_come_back_is_not_under_a_later_stamp(project, compiler):
    original = (compiler / FRONT_END).read_bytes()
    assert project.run(ERF) == compiled(5)
    append(compiler / FRONT_END, "\nEDITED = True\n")
    assert project.run(ADD) == compiled(6)
    (compiler / FRONT_END).write_bytes(original)
    assert project.run(ADD) == compiled(6)
    append(compiler / ERF_FILE, "\nEDITED = True\n")
    assert (project.run(ADD), project.run(ERF)) == (loaded(6), compiled(5))


def test_object_of_another_process_makes_every_file_count(project, compiler):
    project.write(
        main="""
        def depth(n):  # it calls itself, so it is not inlined
            return 0 if n <= 0 else depth(n - 1) + 1

        first = prelit.function(lambda n: depth(n) + 1)
        again = prelit.function(lambda n: depth(n) + 0)
        """,
        other="import main\nsecond = prelit.function(lambda n: main.depth(n) + 2)",
    )
    assert project.run("import main; main.again(3); main.first(3)") == compiled(4, count=2)
    assert project.run("import other; other.second(3)") == compiled(5)
    append(compiler / "library/numpy/__init__.py", "\nEDITED = True\n")
    assert project.run("import main; main.first(3)") == loaded(4)
    assert project.run("import other; other.second(3)") == compiled(5)


@pytest.mark.skipif(os.name == "nt", reason="Windows' files are looked at without os.stat")
def test_used_files_are_looked_at_once_also_after_a_reinstall(project, compiler):
    with project.start() as process:
        assert (process(ADD), process("launch(main.add, 5.0)")) == (compiled(6), compiled(6))
    assert looks_in_a_warm_start(project, ADD, "launch(main.add, 5.0)") == [1, 0]
    (compiler / FRONT_END).touch()
    assert looks_in_a_warm_start(project, ADD) == [2, 1]
    assert looks_in_a_warm_start(project, ADD) == [1, 0]


def test_stamp_of_one_module_says_nothing_of_another(project, compiler):
    project.write(other=KERNELS)
    assert (project.run(ADD), project.run(OTHER_ERF)) == (compiled(6), compiled(5))
    with project.start() as process:
        assert process(ADD) == loaded(6)
        (compiler / ERF_FILE).touch()
        assert process(OTHER_ERF) == loaded(5)  # since no content has changed
    append(compiler / ERF_FILE, "\nEDITED = True\n")
    with project.start() as process:
        assert process(ADD) == loaded(6)
        (compiler / FRONT_END).touch()
        assert process(OTHER_ERF) == compiled(5)


def test_code_that_outlived_an_edit_stays_when_its_module_gets_more(project, compiler):
    assert project.run(ERF) == compiled(5)
    for number in range(20):  # these come first, and move the numbers of the others
        (compiler / f"new_{number}.py").touch()
    assert project.run(f"{ERF}; {ADD}") == Outcome(6, compiled=1, loaded=1)
    (compiler / FRONT_END).touch()
    assert project.run(f"{ERF}; {ADD}") == loaded(6, count=2)
    append(compiler / ERF_FILE, "\nEDITED = True\n")
    assert project.run(ERF) == compiled(5)


def test_module_that_was_taken_out_of_sys_modules_still_counts(project, compiler):
    project.write(other=KERNELS)
    with project.start() as process:
        assert process(OTHER_ERF) == compiled(5)
        process.do(f"del sys.modules['prelit_compiler.{ERF_FILE[:-3].replace('/', '.')}']")
        assert process(ADD) == compiled(6)
    append(compiler / ERF_FILE, "\nEDITED = True\n")
    assert project.run(ADD) == compiled(6)


def test_upgrade_after_the_import_keeps_the_new_compilers_code_from_the_old_process(
    project, compiler
):
    with project.start() as process:
        assert process("import main") == free(None)
        append(compiler / FRONT_END, "\nEDITED = True\n")
        assert project.run(ADD) == compiled(6)
        assert process(ADD) == compiled(6)
