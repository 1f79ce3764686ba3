"""Globals are frozen when Numba freezes them, and no other process sees them stale."""

import pytest

from prelit import numba
from prelit_test_support.scratch_projects import Project, compiled, free, loaded, recompiled

LIBRARY = """
    from prelit.numba import njit
    import settings

    SCALE, TABLE = 2, np.array([1, 2])

    @njit
    def lazy(x):
        return x * SCALE + TABLE[0] + settings.OFFSET

    @njit
    def callee(x):
        return x * SCALE

    @njit("float64(float64)")
    def eager(x):
        return callee(x) + SCALE

    SCALE = 3

    def make(factor):
        @njit
        def scaled(x):
            return callee(x) * factor
        return scaled
"""


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    project.write(library=LIBRARY, settings="OFFSET = 100")
    return project


def test_a_lazy_function_is_frozen_at_each_signatures_first_call(project):
    with project.start() as step:
        step.do("import library, settings; library.SCALE = 4")
        assert step("library.lazy(1)") == compiled(105)
        step.do("library.SCALE = 5; library.TABLE[0] = 7; settings.OFFSET = 200")
        assert step("library.lazy(1)") == free(105)
        assert step("library.lazy(1.0)") == compiled(212)
        assert step("library.lazy.recompile(); library.lazy(1)").value == 212


def test_a_signature_freezes_the_function_and_its_callees_at_once(project):
    with project.start() as step:
        assert step("import library; library.eager(1)") == compiled(4)
        assert step("library.callee(1.0), library.callee(1)").value == [2, 3]
    assert project.run("import library; library.callee(1.0), library.callee(1)").value == [2, 3]


def test_stats_count_what_was_loaded_and_what_was_compiled(project):
    project.run("import library; library.callee(1)")
    with project.start() as step:
        assert step("from library import callee; callee(1), callee(2), callee(1.5)").value[2] == 3
        assert step("str(dict(callee.stats.cache_hits))").value == "{(int64,): 1}"
        assert step("str(dict(callee.stats.cache_misses))").value == "{(float64,): 1}"


def test_a_second_process_loads_no_compiler_and_sees_every_edit(project):
    call = "import library; library.lazy(1), library.eager(1), library.make(5)(1.0)"
    assert project.run(call) == compiled([104, 4, 10], 3)
    assert project.run(f"{call}, 'llvmlite' in sys.modules") == loaded([104, 4, 10, False], 3)
    project.edit("settings", "100", "300")
    assert project.run("import library; library.lazy(1)") == recompiled(304)
    project.edit("library", "return x * SCALE\n", "return x * SCALE + 1\n")
    assert project.run("import library; library.eager(1)") == recompiled(5)
    project.edit("library", "@njit\ndef callee", '@njit("int8(int8)")\ndef callee')
    assert project.run("import library; library.eager(100)") == recompiled(-53)


def test_a_failed_compile_freezes_nothing(project):
    project.write(late="from prelit.numba import njit\nf = njit(lambda: g())\ng = njit(lambda: X)")
    with project.start() as step:
        assert "`X` is not defined" in step("import late; late.f()").value
        assert step("late.X = 6; late.f()") == compiled(6)


def test_forceobj_freezes_closure_variables_and_not_globals(monkeypatch):
    offset = 1

    def shifted(x):
        return x + offset + FORCED  # noqa: F821

    declared, lazy = numba.jit("i8(i8)", forceobj=True)(shifted), numba.jit(forceobj=True)(shifted)
    offset = 2
    monkeypatch.setitem(globals(), "FORCED", 10)
    assert (declared(0), lazy(0)) == (11, 12)
    offset = 3
    monkeypatch.setitem(globals(), "FORCED", 20)
    assert (declared(0), lazy(0)) == (21, 22)


@pytest.mark.filterwarnings("error")
def test_many_closures_of_one_function_cause_no_warning():
    def shifted(amount):
        return numba.njit(lambda x: x + amount)

    assert [shifted(amount)(1) for amount in range(12)] == list(range(1, 13))
