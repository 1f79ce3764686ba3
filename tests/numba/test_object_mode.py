"""Blocks that Python runs in the middle of a compiled function."""

import numpy as np
import pytest

from prelit import numba
from prelit.numba import njit, objmode, types
from prelit_test_support.scratch_projects import Project

LOG = []
PAIR = types.Tuple([types.int8, types.unicode_type])


def test_variables_go_in_and_come_out_as_declared():
    scale = 10

    @njit
    def run(a, n):
        total = 0.0
        for i in range(n):
            with objmode(total="float32", b="int64[:]", pair=PAIR, digits="List(int64)"):
                LOG.append(i)
                a[i] = scale
                total += sum(x for x in a.tolist())
                b, pair = np.arange(i + 4)[::2], (i + 0.5, f"{total:.0f}")
                digits = list(map(int, str(total).replace(".", "")))
        return total, b, pair, digits

    LOG.clear()
    total, b, *others = run(a := np.zeros(2), 2)
    assert (total, b.tolist(), others) == (30.0, [0, 2, 4], [(1, "30"), [3, 0, 0]])
    assert (LOG, a.tolist()) == ([0, 1], [10, 10])
    assert run.py_func(np.zeros(2), 2)[0] == 30.0


def test_typed_containers_are_shared_with_the_block():
    items_type = types.ListType(types.int64)

    @njit
    def run(items):
        with objmode(made=items_type):
            items.append(2)
            made = numba.typed.List([7])
        return len(items) + made[0]

    assert run(numba.typed.List([1])) == 9


def test_exceptions_and_wrong_types():
    @njit
    def run(text):
        with objmode(a="float64[:]"):
            a = np.zeros(int(text), np.int32)
        return a

    with pytest.raises(ValueError, match="invalid literal"):
        run("x")
    with pytest.raises(TypeError, match=r"declares `a` as array\(float64"):
        run("1")


def undeclared():
    with objmode():
        x = 1
    return x


def leaving():
    with objmode():
        return 1


def with_a_list():
    items = [1]
    with objmode:
        items.append(2)


def with_a_file():
    with open("file"):
        pass


@pytest.mark.parametrize(
    ("function", "phrase"),
    [
        (undeclared, "Missing type annotation"),
        (leaving, "would leave the objmode block"),
        (with_a_list, "list type inputs"),
        (with_a_file, "Unsupported context manager"),
    ],
)
def test_refusals(function, phrase):
    with pytest.raises(numba.TypingError, match=phrase):
        njit(function)()


def test_a_second_process_compiles_nothing_and_sees_live_globals(tmp_path):
    project = Project(tmp_path)
    project.write(
        script="""
        import sys, prelit
        from prelit import numba

        @numba.njit
        def read():
            with numba.objmode(number="intp"):
                number = int(sys.argv[1])
            return number + 1

        print(read(), prelit.stats().compiled, "llvmlite.binding" in sys.modules)
        """
    )
    runs = [project.python("script.py", number) for number in "15"]
    assert [x.stdout.strip() for x in runs] == ["2 1 True", "6 0 False"], runs
