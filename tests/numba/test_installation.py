"""`import numba` gives the drop-in where a program asks for that, and nowhere else."""

import os
import subprocess
import sys

import pytest

WHICH = "import numba; print(numba.__name__)"
INSTALL = "import prelit.numba; prelit.numba.install"
#: Stands for the real one, which takes long to import.
OTHER = {"numba/__init__.py": "__version__ = 'other'", "numba/extra.py": "import numba as parent"}


@pytest.fixture
def python(tmp_path):
    def run(*arguments, files=None, stdin="", **variables):
        for name, text in (files or {}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        return subprocess.run(
            [sys.executable, *arguments],
            cwd=tmp_path,
            env=os.environ | variables,
            input=stdin,
            capture_output=True,
            text=True,
            check=False,
        )

    return run


def printed(result):
    assert result.returncode == 0, result.stderr
    return result.stdout.split()


def test_every_way_of_asking_finds_the_drop_in(python):
    code = f"""{INSTALL}()
import importlib.metadata, importlib.util, sys
assert importlib.util.find_spec("numba").origin == prelit.numba.__file__
import numba.core.types, numba.np.numpy_support as support
from numba.core.errors import TypingError
assert numba is prelit.numba and numba.core.types is numba.types is sys.modules["numba.core.types"]
assert support.from_dtype is numba.from_dtype and TypingError is numba.TypingError
assert importlib.util.find_spec("numba.targets") is None
assert "llvmlite" not in sys.modules
print(importlib.metadata.version("numba"))
"""
    assert printed(python("-c", code, files=OTHER)) == ["0.68.0"]


def test_only_the_named_packages_get_it(python):
    library = """
import importlib, importlib.metadata, importlib.util, pickle
import numba.core.types
from numba.core import config

def late():
    import numba as imported
    assert importlib.util.find_spec("numba").name == "prelit.numba"
    assert importlib.import_module(".config", "numba.core") is config
    assert imported is numba is importlib.import_module("numba") is __import__("numba")
    assert pickle.loads(pickle.dumps(numba.float32)) is numba.float32
    from_numbas_pickle = pickle.loads(b"cnumba\\n__version__\\n.")
    return numba.__name__, importlib.metadata.version("numba"), from_numbas_pickle
"""
    files = {**OTHER, "chosen/__init__.py": "", "chosen/part.py": library, "chosen_not.py": WHICH}
    files["old.py"] = "import warnings; warnings.warn('old', stacklevel=2)"
    code = f"{INSTALL}(['chosen']); import chosen.part, chosen_not, old; print(*chosen.part.late())"
    result = python("-c", code, files=files)
    assert printed(result) == ["numba", "prelit.numba", "0.68.0", "other"]
    assert result.stderr.startswith("<string>:1: UserWarning: old")


def test_a_late_install_says_what_it_cannot_reach(python):
    files = {**OTHER, "early.py": "import numba", "late.py": WHICH}
    code = f"import early, sys; {INSTALL}(); import late"
    code += "; exec('import numba.extra', vars(early.numba))"
    code += "; print(sys.modules['numba.extra'].parent.__version__)"
    result = python("-c", code, files=files)
    assert printed(result) == ["prelit.numba", "other"]
    assert "these keep what they took from it: early; call it earlier" in result.stderr


@pytest.mark.parametrize(("packages", "error"), [(["umap-learn"], ValueError), ([os], TypeError)])
def test_what_is_no_package_name_is_refused(packages, error):
    from prelit.numba import install

    with pytest.raises(error, match="name"):
        install(packages)


PROGRAM = """
import sys
print(sys.argv, sys.path, __name__, sys.flags.optimize, "numpy" in sys.modules)
def fail(): raise KeyError(1)
fail() if len(sys.argv) > 1 else sys.exit(3)
"""


@pytest.mark.parametrize(
    "arguments",
    [["tools/program.py", "-h"], ["-m", "tools.program", "a"], ["-c", PROGRAM], ["-"], ["no.py"]],
    ids=lambda arguments: arguments[0],
)
def test_a_program_runs_as_under_plain_python(python, arguments):
    options = {"files": {"tools/program.py": PROGRAM}, "stdin": PROGRAM}
    plain = python("-O", *arguments, **options)
    assert plain.returncode != 0
    for start in (["-O", "-m", "prelit.numba"], ["-Omprelit.numba"]):
        ours = python(*start, *arguments, **options)
        assert (ours.returncode, ours.stdout) == (plain.returncode, plain.stdout)
        assert ours.stderr == plain.stderr


def test_numbas_own_command_is_refused_by_name(python):
    result = python("-m", "prelit.numba", "-m", "numba", "-s")
    assert result.returncode == 1 and "does not support running numba" in result.stderr


def test_options_that_would_leave_numba_in_place_are_refused(python):
    result = python("-m", "prelit.numba", "-E", "-c", WHICH)
    assert (result.returncode, result.stdout) == (1, "")
    assert "call prelit.numba.install()" in result.stderr


def test_child_pythons_follow_and_keep_their_sitecustomize(python, tmp_path):
    program = f"""
import multiprocessing, subprocess, sys

def which():
    import numba, sitecustomize
    return numba.__name__, sitecustomize.OWN

if __name__ == "__main__":
    subprocess.run([sys.executable, "-c", {WHICH!r}], check=True)
    for method in ("spawn", "forkserver"):
        with multiprocessing.get_context(method).Pool(1) as pool:
            print(*pool.apply(which))
"""
    files = {"program.py": program, "site/sitecustomize.py": "OWN = 'own'"}
    path = os.pathsep.join([str(tmp_path / "site"), *sys.path])
    result = python("-m", "prelit.numba", "program.py", files=files, PYTHONPATH=path)
    assert printed(result) == ["prelit.numba", *["prelit.numba", "own"] * 2]


def test_children_get_the_same_choice_of_packages(python):
    child = "import chosen, other"
    code = f"{INSTALL}('chosen'); import subprocess, sys"
    code += f"; subprocess.run([sys.executable, '-c', {child!r}], check=True)"
    files = {**OTHER, "chosen.py": WHICH, "other.py": WHICH}
    assert printed(python("-c", code, files=files)) == ["prelit.numba", "numba"]


def test_decorating_loads_neither_the_types_nor_the_compiler(python):
    code = "import sys; from prelit import numba; numba.njit(lambda: 1); print(*sys.modules)"
    loaded = {*printed(python("-c", code))}
    assert "prelit.numba.dispatcher" in loaded
    assert not loaded & {
        "prelit.numba.types",
        "prelit_compiler",
        "llvmlite",
        "numba",
        "cloudpickle",
    }
