"""Kernels work, and are cached, wherever their source lies and however it was saved."""

import codecs
import compileall
import sys
import zipfile

import pytest

from prelit_test_support.scratch_projects import HEADER, Project, compiled, free, loaded, recompiled

HELPER = """
def scale(x):
    assert x > 0, "größer als 0"
    return math.floor(2 * x)
"""
KERNEL = """
@prelit.kernel
def apply(out, x):
    out[0] = scale(x) + 1
"""
SOURCE = HEADER + HELPER + KERNEL
REPORT = """
out = np.zeros(1, int)
apply(out, 5, ndrange=1)
print(out[0], prelit.stats().compiled, prelit.stats().loaded)
"""
LAUNCH = "import main; launch(main.apply, 5)"
FAIL = "import main; launch(main.apply, -5)"


def indented(text):
    return "".join(f"  {line}" for line in text.splitlines(keepends=True))


SAVED = {
    "crlf": SOURCE.replace("\n", "\r\n").encode(),
    "cr": SOURCE.replace("\n", "\r").encode(),
    "tabs": SOURCE.replace("    ", "\t").encode(),
    "bom": codecs.BOM_UTF8 + SOURCE.encode(),
    "latin1": ("# -*- coding: latin-1 -*-\n" + SOURCE).encode("latin-1"),
    "no_last_newline": SOURCE.rstrip().encode(),
    "form_feed": ("# page\f one\u2028 two\n\f\n" + SOURCE).encode(),
    "indented": ("if True:\n" + indented(SOURCE)).encode(),
    "guarded_import": SOURCE.replace(
        "import math, operator", "try: import math\nexcept ImportError: pass"
    ).encode(),
}


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "größe 数据")


def printed(finished):
    assert finished.returncode == 0, finished.stderr
    return finished.stdout.strip()


@pytest.mark.parametrize("zipped", [False, True], ids=["files", "zip"])
def test_source_as_people_save_it(project, zipped):
    project.write_bytes("main.py", SOURCE.encode())
    assert project.run(LAUNCH) == compiled(11)
    with zipfile.ZipFile(project.folder / "saved.zip", "w") as archive:
        for name, content in SAVED.items():
            archive.writestr(f"{name}.py", content)
    if not zipped:
        with zipfile.ZipFile(project.folder / "saved.zip") as archive:
            archive.extractall(project.folder)
    with project.start(first_on_path=[project.folder / "saved.zip"]) as process:
        assert process(LAUNCH) == loaded(11)
        for rank, (name, content) in enumerate(SAVED.items()):
            process.do(f"import {name} as m")
            assert ("saved.zip" in process("m.__file__").value) == zipped
            failure = process("launch(m.apply, -5)")
            line = next(n for n, x in enumerate(content.splitlines(), 1) if b"assert" in x)
            shown = f'{name}.py", line {line}, in scale\n    assert x > 0, "größer als 0"\n'
            assert shown in failure.value + "\n"
            assert failure == free(failure.value)
            dtype = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4"][rank]
            assert process(f"launch(m.apply, 5, dtype={dtype!r})") == compiled(11), name


def test_zip_archive_replaced_and_reloaded(project):
    def publish(text):
        with zipfile.ZipFile(project.folder / "code.zip", "w") as archive:
            archive.writestr("main.py", text)

    publish(SOURCE)
    with project.start(first_on_path=[project.folder / "code.zip"]) as process:
        assert process(LAUNCH) == compiled(11)
        publish(SOURCE.replace("2 * x", "3 * x"))
        process.do("import importlib; importlib.invalidate_caches(); reload(main)")
        assert process(LAUNCH) == recompiled(16)


def test_names_that_are_not_ascii(project):
    # Python reads the micro sign as a Greek mu, in names.
    text = SOURCE.replace("scale", "größe").replace("(x)", "(µ)").replace("x > 0", "µ > 0")
    text = text.replace("2 * x", "2 * µ").replace("out, x", "out, µ")
    project.write_bytes("模块.py", text.encode())
    for cost in compiled, loaded:
        assert project.run("import 模块; launch(模块.apply, 5)") == cost(11)


def test_functions_that_share_a_line_or_a_name(project):
    project.write(
        main="""
        fs = [lambda x: x + 1, lambda x: x + 2, (lambda: lambda x: x + 3)()]
        fs += [(lambda f=lambda x: x + 4: f)(), {"é": lambda x: (x
            + 5)}["é"]]
        def f(x): return x + 6
        fs.append(f)
        def f(x): return x + 7
        fs.append(f)
        class Outer:
            class Inner:
                @staticmethod
                def f(x):
                    '''Text at
        the margin.'''
                    return x + 8
        fs.append(Outer.Inner.f)

        @prelit.kernel
        def apply(out, f):
            out[0] = f(0)
        """
    )
    for cost in compiled, loaded:
        outcome = project.run("from main import *; [launch(apply, f) for f in fs]")
        assert outcome == cost([1, 2, 3, 4, 5, 6, 7, 8], 8)


def test_command_line(project):
    assert printed(project.python("-c", SOURCE + REPORT, "an", "argument")) == "11 1 0"
    assert printed(project.python("-c", "# moved\n" + SOURCE + REPORT)) == "11 0 1"
    edited = SOURCE.replace("2 * x", "3 * x") + "import sys; sys.argv.pop()\n" + REPORT
    assert printed(project.python("-c", edited, "taken")) == "16 1 0"
    assert printed(project.python("-Bc" + SOURCE.replace("2 * x", "4 * x") + REPORT)) == "21 1 0"


def test_standard_input_needs_a_stored_specialisation(project):
    refusal = project.python("-", stdin=SOURCE + REPORT).stderr
    assert "CompileError: the source of `apply` is not available; define it in a file" in refusal
    project.write_bytes("script.py", (SOURCE + REPORT).encode())
    assert printed(project.python("script.py")) == "11 1 0"
    assert printed(project.python("-", stdin=SOURCE + REPORT)) == "11 0 1"


def test_bytecode_alone_needs_a_stored_specialisation(project):
    def ship(text):
        project.write_bytes("main.py", text.encode())
        assert compileall.compile_file(project.folder / "main.py", legacy=True, force=True, quiet=1)
        (project.folder / "main.py").unlink()

    ship(SOURCE)
    assert "source of `apply` is not available; define it in a file" in project.run(LAUNCH).value
    project.write_bytes("main.py", SOURCE.encode())
    assert project.run(LAUNCH) == compiled(11)
    ship("# moved\n" + SOURCE)
    with project.start() as process:
        assert process(LAUNCH) == loaded(11)
        assert process(FAIL).value.startswith("AssertionError: größer als 0")
        assert "is not available" in process("launch(main.apply, 5.0)").value
    ship(SOURCE.replace("2 * x", "3 * x"))
    assert project.run(LAUNCH).value.startswith("CompileError")


def test_generated_source_in_linecache(project):
    project.write(
        generate=f"""
        import linecache

        def make(factor):
            text = {SOURCE!r}.replace("2 * x", f"{{factor}} * x")
            linecache.cache["<made>"] = len(text), None, text.splitlines(True), "<made>"
            exec(compile(text, "<made>", "exec"), namespace := {{}})
            return namespace["apply"]
        """
    )
    with project.start() as process:
        assert process("from generate import make; launch(first := make(2), 5)") == compiled(11)
        assert process("launch(make(3), 5)") == recompiled(16)
        assert process("launch(make(2), 5)") == free(11)
        assert process("launch(first, 5.0)") == compiled(11)
    assert project.run("from generate import make; launch(make(3), 5)") == loaded(16)


EDITED_HELPER = HELPER.replace("2 * x", "3 * x")
CELLS = [
    "%xmode Plain\n" + HEADER + HELPER,
    "import asyncio\nawait asyncio.sleep(0)\n" + KERNEL + REPORT,
    KERNEL + REPORT,
    EDITED_HELPER + REPORT,
    "# The first again\n" + HELPER + REPORT,
    "(scale := lambda x: 4 * x);",
    REPORT,
]
FIRST_RUN = ["11 1 0", "11 1 0", "16 2 0", "11 2 0", "21 3 0"]
AFTER_RESTART = ["11 0 1", "11 0 1", "16 0 2", "11 0 2", "21 0 3"]


def reports(text):
    return [line for line in text.splitlines() if line[:1].isdigit()]


def run_in_ipython(project, cells):
    pytest.importorskip("IPython")
    script = f"""
from IPython.core.interactiveshell import InteractiveShell
shell = InteractiveShell.instance()
for cell in {cells!r}:
    assert shell.run_cell(cell, store_history=True).success
"""
    project.write_bytes("session.py", script.encode())
    finished = project.python("session.py", IPYTHONDIR=str(project.folder / "ipython"))
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return reports(finished.stdout)


def test_ipython_cells(project):
    assert run_in_ipython(project, CELLS) == FIRST_RUN
    assert run_in_ipython(project, CELLS) == AFTER_RESTART


def test_ipython_cells_under_magics(project):
    cells = [HEADER, "%%time\n" + HELPER + KERNEL + REPORT, "%%capture\n" + EDITED_HELPER, REPORT]
    assert run_in_ipython(project, cells) == ["11 1 0", "16 2 0"]


@pytest.mark.parametrize("kernel", ["main.apply", "apply"])
def test_ipython_autoreload(project, kernel):
    project.write_bytes("main.py", SOURCE.encode())
    edited = SOURCE.replace("2 * x", "3 * x").replace("+ 1", "+ 2")
    edit = f"""
import os, pathlib
pathlib.Path("main.py").write_text({edited!r}, "utf-8")
os.utime("main.py", (os.path.getmtime("main.py") + 9,) * 2)
"""
    report = REPORT.replace("apply", kernel)
    cells = ["%load_ext autoreload\n%autoreload 2", HEADER + "import main\nfrom main import apply"]
    assert run_in_ipython(project, [*cells, report, edit, report]) == ["11 1 0", "17 2 0"]


def test_ipython_autoreload_follows_each_edit_of_a_kernel_and_of_its_decorator(project):
    versions = [
        "@prelit.function\ndef pick(a): return a[0]",
        "@prelit.function\ndef pick(a): return a[1]",
        "@prelit.function(boundscheck=False)\ndef pick(a, index=2): return a[index]",
        "def pick(a): return a[3]",
    ]
    project.write(main=versions[0])
    caller = "caller = prelit.function(lambda a: 10 * pick(a))"
    report = "print(pick(np.arange(4)), caller(np.arange(4)), pick.boundscheck)"
    cells = [
        "%load_ext autoreload\n%autoreload 2",
        HEADER + "from main import pick",
        caller,
        report,
    ]
    for number, text in enumerate(versions[1:], 1):
        write = f"open('main.py', 'w').write({HEADER + text!r})"
        touch = f"import os; os.utime('main.py', (os.path.getmtime('main.py') + {9 * number},) * 2)"
        cells += [f"{write}\n{touch}", report]
    assert run_in_ipython(project, cells) == ["0 0 True", "1 10 True", "2 20 False", "3 30 False"]


def reports_after_edits(project, text, edits, set_up, report):
    """Under %autoreload, run `report` before the first edit of main.py and after each."""
    project.write(main=text)
    cells = ["%load_ext autoreload\n%autoreload 2", HEADER + set_up, report]
    for number, (old, new) in enumerate(edits, 1):
        write = f"text = open('main.py').read(); open('main.py', 'w').write(text.replace{old, new})"
        touch = f"import os; os.utime('main.py', (os.path.getmtime('main.py') + {9 * number},) * 2)"
        cells += [f"{write}\n{touch}", report]
    return run_in_ipython(project, cells)


def test_ipython_autoreload_follows_overloads(project):
    text = """
import dataclasses
@dataclasses.dataclass
class Box:
    size: int
    unit = int
def weigh(x): return 0
@prelit.overload(weigh, Box)
def _(x): return 11
@prelit.overload(weigh, int)
def _(x): return 21
"""
    set_up = """
import main
from main import Box, weigh
prelit.overload(weigh, float)(lambda x: 31)
old = prelit.function(lambda: (weigh(Box(1)), weigh(1), weigh(1.0)))
new = prelit.function(lambda: (main.weigh(main.Box(1)), main.weigh(1), main.weigh(1.0)))
"""
    edits = [("11", "12"), ("unit = int", "unit = float")]
    edits += [("@prelit.overload(weigh, int)\ndef _(x): return 21", "")]
    found = reports_after_edits(project, text, edits, set_up, "print(*old(), *new())")
    assert found == ["11 21 31 11 21 31", *["12 21 31 12 21 31"] * 2, "12 0 31 12 0 31"]


def test_ipython_autoreload_follows_a_property(project):
    text = """
import dataclasses
@dataclasses.dataclass
class Box:
    @property
    def size(self): return 11
"""
    set_up = "from main import Box\nsize = prelit.function(lambda: Box().size)"
    found = reports_after_edits(project, text, [("11", "12")], set_up, "print(size(), 0, 0)")
    assert found == ["11 0 0", "12 0 0"]


def test_jupyter_kernel_and_its_restart(project, tmp_path_factory):
    pytest.importorskip("ipykernel")
    jupyter = pytest.importorskip("jupyter_client")
    home = tmp_path_factory.mktemp("jupyter")
    for expected in FIRST_RUN, AFTER_RESTART:
        manager = jupyter.KernelManager(
            transport="ipc", ip=str(home / "s"), connection_file=str(home / "connection.json")
        )
        manager.kernel_spec.argv[0] = sys.executable
        manager.start_kernel(cwd=project.folder, env=project.environment(IPYTHONDIR=str(home)))
        client = manager.client()
        output = []
        try:
            client.start_channels()
            client.wait_for_ready(timeout=120)
            for cell in CELLS:
                reply = client.execute_interactive(cell, output_hook=output.append, timeout=120)
                assert reply["content"]["status"] == "ok", reply["content"]
        finally:
            client.stop_channels()
            manager.shutdown_kernel(now=True)
        assert reports("".join(each["content"].get("text", "") for each in output)) == expected
