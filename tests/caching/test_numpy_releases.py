"""Stored code serves another release of NumPy exactly if that gives it the same types."""

import pytest

from prelit_test_support.scratch_projects import Project, compiled, loaded, recompiled

LATER = "import numpy; numpy.__version__ = '2.99.0'\n"
# Before NumPy 2.1, the floor of an integer was a float.
OTHER_FLOOR = """
import prelit.dispatch.promotion_rules as rules
ask = rules._loop_types
rules._loop_types = lambda name, *types: ask("rint" if name == "floor" else name, *types)
"""
OTHER_COMMON_TYPE = """
ask = numpy.result_type
numpy.result_type = lambda a, b: ask(a, b) if a is not False else numpy.dtype(int)
"""
OTHER_EIGENVALUES = """
import prelit.dispatch.promotion_rules as rules
ask = rules._loop_types
rules._loop_types = lambda name, *types: ask(name, *(["f4"] if "eig" in name else types))
"""
BOTH = "import library; library.both()"


@pytest.fixture(params=["store", "image"])
def project(request, tmp_path):
    project = Project(tmp_path)
    (project.folder / "library").mkdir()
    source = """
        def whole(x):
            return np.floor(x)

        floor, double = prelit.function(lambda x: whole(x)), prelit.function(lambda x: 2 * x)

        @prelit.workload
        def both():
            return [int(floor(np.int32(3))), int(double(np.int32(3)))]
        """
    project.write(**{"library/__init__": source})
    if request.param == "store":
        assert project.run(BOTH) == compiled([3, 6], 2)
    else:
        run = project.python("-m", "prelit_harness", "precompile", "library", "--target=cpu")
        assert run.returncode == 0, run.stderr
    return project


def test_only_code_whose_rules_have_changed_is_compiled_again(project):
    assert project.run(LATER + BOTH) == loaded([3, 6], 2)
    with project.start() as process:
        assert process(LATER + OTHER_FLOOR + BOTH) == ([3, 6], 1, 1, 1)
        reasons = process("[each.reason for each in library.prelit.events()]").value
        assert any("NumPy 2.99.0 promotes its types differently from" in x for x in reasons)
    assert project.run(BOTH) == loaded([3, 6], 2)
    assert project.run(LATER.replace("99", "98") + OTHER_COMMON_TYPE + BOTH) == recompiled(
        [3, 6], 2
    )


def test_code_with_eigenvalues_asks_each_release_whether_they_may_be_real(tmp_path):
    pytest.importorskip("scipy")
    project = Project(tmp_path)
    project.write(main="total = prelit.function(lambda a: np.linalg.eigvals(a).real.sum())")
    step = "import main; float(main.total(main.np.eye(2)))"
    assert project.run(step) == compiled(2)
    assert project.run(LATER + step) == loaded(2)
    assert project.run(LATER + OTHER_EIGENVALUES + step) == recompiled(2)
