"""What Python 3.14 and 3.15 add. Its syntax is in strings, which any Python can collect."""

import math
import operator
import sys

import numpy as np
import pytest

import prelit
from prelit_test_support.scratch_projects import Project, compiled, free, loaded


def since(minor):
    return pytest.mark.skipif(sys.version_info < (3, minor), reason=f"needs Python 3.{minor}")


both_backends = pytest.mark.parametrize("backend", ["cpu", "interpreter"])


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    project.write(
        extension="""
        from typing import NamedTuple

        class Twice(NamedTuple):
            value: float

        prelit.overload(operator.neg, Twice)(lambda x: 2 * x.value)
        """,
        settings="lazy from math import tau",
        main="""
        lazy import cmath
        lazy import os.path
        lazy import settings
        lazy from extension import Twice
        lazy from nowhere import nothing

        @prelit.function
        def k(x):
            return -Twice(x) + cmath.pi / settings.tau + int(os.path.sep == "/")

        broken = prelit.function(lambda: nothing)
        def make():
            return prelit.function(lambda x: -Twice(x))
        """,
    )
    return project


@since(15)
def test_lazy_imports_are_made_when_a_kernel_is_compiled_or_loaded(project):
    for start in compiled, loaded:
        with project.start() as process:
            assert process("import main; 'extension' in sys.modules") == free(False)
            assert process("main.k(3.0)") == start(7.5)
            assert process("main.k(3.0), main.k(4.0)") == free([7.5, 9.5])
            assert "No module named 'nowhere'" in process("main.broken()").value


@since(15)
def test_lazy_imports_work_in_the_interpreter_and_in_a_pickle(project):
    assert project.run("import main; main.k(3.0, backend='interpreter')") == free(7.5)
    copy = "import main, pickle; pickle.loads(pickle.dumps(main.make()))(3.0)"
    assert project.run(copy) == compiled(6.0)


@since(15)
@both_backends
def test_frozendict_is_read_as_a_dict_is(backend):
    table = frozendict(scale=3, offset=0.5)  # noqa: F821
    read = prelit.function(
        lambda x: table["scale"] * x + table["offset"] + len(table) if table else 0
    )
    assert read(2, backend=backend) == 8.5
    table = frozendict()  # noqa: F821
    assert read(2, backend=backend) == 0


@since(14)
@both_backends
def test_operators_that_ask_for_none(backend):
    ask = prelit.function(lambda x: (operator.is_none(x), operator.is_not_none(x)))
    assert [ask(x, backend=backend) for x in (None, 1)] == [(True, False), (False, True)]


@since(14)
def test_template_string_is_refused_where_it_stands(tmp_path):
    project = Project(tmp_path)
    project.write(main="k = prelit.function(lambda x: t'{x}')")
    assert project.run("import main; main.k(1)").value.startswith("CompileError: ")


@since(15)
@both_backends
@pytest.mark.parametrize("cls", [float, np.float32, np.float16])
def test_new_functions_of_math(backend, cls):
    def classify(x):
        return math.signbit(x), math.isnormal(x), math.issubnormal(x)

    def extremes(x, y):
        return math.fmin(x, y), math.fmax(x, y)

    tiny = np.finfo(cls).smallest_normal
    values = [cls(x) for x in (-0.0, tiny / 2, -tiny, 1.5, -math.inf, math.nan, -math.nan)]
    compiled_classify, compiled_extremes = map(prelit.function, (classify, extremes))
    for x in values:
        assert repr(compiled_classify(x, backend=backend)) == repr(classify(x))
        for y in values:
            found = compiled_extremes(x, y, backend=backend)
            assert repr(found) == repr(tuple(map(cls, extremes(x, y))))
