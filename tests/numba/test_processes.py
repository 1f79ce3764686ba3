"""The drop-in's functions in pickles, beside Numba itself, and without a file."""

import copy
import pickle
from importlib.util import find_spec

import cloudpickle
import pytest

from prelit import numba
from prelit_test_support.scratch_projects import Project

REPORT = """
import sys, prelit
print(prelit.stats().compiled, "llvmlite.binding" in sys.modules)
"""


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def printed(result):
    assert result.returncode == 0, result.stderr
    return result.stdout.strip().splitlines()


def test_a_function_comes_back_as_itself():
    step = 2
    closure = numba.njit(lambda x: x + step)
    assert pickle.loads(pickle.dumps(closure)) is closure is copy.deepcopy(closure)
    assert pickle.loads(cloudpickle.dumps([closure]))[0] is closure


def test_a_function_of_a_script_runs_where_the_script_is_gone(project):
    project.write(
        library="from prelit import numba\n@numba.njit\ndef named(x): return x + 1",
        script="""
        import pickle
        from library import named
        from prelit import numba

        TABLE = np.arange(10.0)

        @numba.njit("i8(i8)")
        def factorial(n):
            return 1 if n < 2 else n * factorial(n - 1)

        def make(scale):
            @numba.njit(locals={"whole": numba.int32})
            def scaled(x):
                whole = x
                return named(scale * factorial(whole)) + TABLE[2]
            return scaled

        with open("saved", "wb") as file:
            pickle.dump((make(10), factorial, named), file)
        """,
    )
    printed(project.python("script.py"))
    (project.folder / "script.py").unlink()
    code = """
import pickle, library
load = lambda: pickle.load(open("saved", "rb"))
scaled, factorial, named = load()
assert named is library.named and load()[0] is scaled
assert scaled.py_func.__globals__["factorial"] is factorial
print(scaled(3.7), factorial(4.5), factorial.signatures)
"""
    first, second = (printed(project.python("-c", code + REPORT)) for _ in range(2))
    assert first[0] == "63.0 24 [(int64,)]" and second == [first[0], "0 False"]


def test_workers_follow_and_see_a_recompile(project):
    project.write(
        script="""
        import joblib, numba

        OFFSET = 1

        @numba.njit
        def shifted(x):
            return x + OFFSET

        def task(x):
            import numba
            return numba.__name__, shifted(x)

        with joblib.Parallel(2) as parallel:
            print(parallel(joblib.delayed(task)(x) for x in (1, 2)))
            OFFSET = 10
            shifted.recompile()
            print({result for _, result in parallel(joblib.delayed(task)(1) for _ in range(4))})
        """
    )
    expected = ["[('prelit.numba', 2), ('prelit.numba', 3)]", "{11}"]
    assert printed(project.python("-m", "prelit.numba", "script.py")) == expected


def test_a_kernel_carries_the_dispatchers_that_it_calls(project):
    project.write(
        script="""
        import pickle
        from prelit import numba

        @numba.njit("i1(i8)")
        def narrow(x):
            return x

        @prelit.kernel
        def apply(out):
            out[0] = narrow(257)

        with open("saved", "wb") as file:
            pickle.dump(apply, file)
        """
    )
    printed(project.python("script.py"))
    assert project.run("import pickle; launch(pickle.load(open('saved', 'rb')))").value == 1


def test_functions_from_standard_input_and_exec_are_cached(project):
    program = """
import numba
namespace = {}
exec("def helper(x): return x * %d" % FACTOR, namespace)
helper = numba.njit(namespace["helper"])

@numba.njit
def outer(x):
    return helper(x) + 1

print(outer(2))
"""

    def run(factor):
        text = f"FACTOR = {factor}{program}{REPORT}"
        return printed(project.python("-m", "prelit.numba", stdin=text))

    assert [run(3), run(3), run(4)] == [["7", "1 True"], ["7", "0 False"], ["9", "1 True"]]


def test_jit_module_takes_the_functions_defined_so_far(project):
    project.write(
        library="""
        from os.path import join
        from prelit import numba

        def first(x): return 1 // x
        numba.jit_module(error_model="numpy")
        def second(x): return x
        """
    )
    code = "from library import *; first(0), [type(f).__name__ for f in (join, second)]"
    assert project.run(code).value == [0, ["function", "function"]]


@pytest.mark.sweep
@pytest.mark.skipif(find_spec("numba") is None, reason="Numba is not installed")
def test_numba_itself_calls_our_functions(project):
    project.write(
        chosen="""
        import numba
        from numba import float32, prange

        @numba.njit("i8(i8)")
        def narrow(x):
            return x if x < 100 else narrow(x - 100)

        @numba.njit(locals={"total": float32})
        def summed(n):
            total = 0
            for i in prange(n):
                total += numba.int32(narrow(i + 200.5))
            return total
        """,
        script="""
        import prelit.numba
        prelit.numba.install(["chosen"])
        import numba
        from chosen import summed

        print(numba.__name__, type(summed).__module__)
        print(numba.njit(lambda: summed(4))(), numba.njit(lambda f: f(4))(summed), summed(4))
        """,
    )
    assert printed(project.python("script.py")) == ["numba prelit.numba.dispatcher", "6.0 6.0 6.0"]
