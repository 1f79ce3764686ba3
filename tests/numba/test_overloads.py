"""`numba.extending.overload` and its relatives."""

import itertools
import operator

import numpy as np
import pytest

import prelit
from prelit.numba import carray, errors, literally, njit, types
from prelit.numba.extending import overload, overload_attribute, overload_method, register_jitable
from prelit_test_support.scratch_projects import Project, compiled, loaded, recompiled


def test_the_first_template_that_takes_the_types_serves():
    def size(x, scale=1): ...

    @overload(size)
    def _of_array(x, scale=1):
        if isinstance(x, types.Array):
            rank = x.ndim
            return lambda x, scale=1: x.size * rank * scale

    @overload(size)
    def _of_number(x, scale=1):
        if isinstance(x, types.Complex):
            raise errors.TypingError("not of a complex number")
        if isinstance(x, types.Number):
            return lambda x, scale=1: scale

    f = njit(lambda x: (size(x), size(x, scale=10)))
    assert [f(np.ones((2, 3))), f(1.5)] == [(12, 120), (1, 10)]
    with pytest.raises(errors.TypingError, match=r"(?s)No implementation.*not of a complex number"):
        f(1j)


MATRIX = np.arange(12.0).reshape(3, 4)
LAYOUTS = [(MATRIX, "C"), (MATRIX[:, :2], "A"), (MATRIX.T, "F"), (MATRIX[:, ::2], "A")]


def test_an_overload_sees_the_layout_that_an_array_has():
    def layouts(x, pair, scale): ...

    @overload(layouts)
    def _(x, pair, scale):
        text = x.layout + pair[1].layout
        return lambda x, pair, scale: text

    f = njit(lambda x, y: layouts(x, scale=2, pair=(x[0], y)))
    for (x, first), (y, second) in itertools.product(LAYOUTS, repeat=2):
        assert f(x, y) == first + second
    assert njit(lambda x: layouts(x[:, 1:], (1, np.ones((2, 2)).T), 2))(MATRIX) == "AF"


def test_an_array_with_gaps_is_not_called_contiguous_inside_another_value():
    def layout(x): ...

    @overload(layout)
    def _(x):
        text = (x.type if isinstance(x, types.Optional) else x.dtype).layout
        return lambda x: text

    f = njit(lambda x, is_there: (layout(x if is_there else None), layout([x])))
    assert [f(x, True) for x, _ in LAYOUTS] == [(layout, "A") for _, layout in LAYOUTS]


def test_a_value_that_may_be_none_is_offered_without_that():
    def rank(x): ...

    overload(rank)(lambda x: (lambda x: x.ndim) if isinstance(x, types.Array) else None)
    f = njit(lambda x, is_there: rank(x if is_there else None))
    assert f(MATRIX, True) == 2
    with pytest.raises(TypeError):
        f(MATRIX, False)


def test_a_shortcut_for_contiguous_arrays_is_not_taken_for_one_with_gaps():
    @overload_method(types.Array, "total_of_all")
    def _(x):
        if x.is_c_contig:
            return lambda x: carray(x.ctypes, x.size).sum()
        return lambda x: x.sum()

    f = njit(lambda x: x.total_of_all())
    assert [f(x) for x, _ in LAYOUTS] == [x.sum() for x, _ in LAYOUTS]


def test_a_layout_that_an_overload_refuses_fails_only_when_it_comes():
    def corner(x): ...

    overload(corner)(lambda x: (lambda x: x[-1, -1]) if x.layout in "CF" else None)
    f = njit(lambda x: corner(x))
    assert f(MATRIX) == f(MATRIX.T) == 11
    for x in MATRIX[:, :2], MATRIX[:, ::2]:
        with pytest.raises(TypeError, match="corner takes no arrays of these layouts"):
            f(x)


def test_layouts_that_decide_only_together_are_tested():
    def has_dense(a, b, c, d, e): ...

    @overload(has_dense)
    def _(a, b, c, d, e):
        found = "C" in (a.layout, b.layout, c.layout, d.layout, e.layout)
        return lambda a, b, c, d, e: found

    f = njit(lambda x, y: has_dense(x, x, y, x, x))
    assert [f(MATRIX[:, :2], y) for y in (MATRIX, MATRIX[:, :2])] == [True, False]


def test_an_overload_that_ignores_layouts_is_compiled_once():
    def first(x, y): ...

    @overload(first)
    def _(x, y):
        cast, table = x.dtype, np.ones(2)

        @register_jitable
        def element(x):
            return cast(x[0, 1] * table[0])

        def first_of_two(x, y):
            return element(x)

        return first_of_two

    assert njit(lambda x: first(x, x.T))(MATRIX) == 1
    assert [each.name for each in prelit.events()].count("first_of_two") == 1


def test_literals_are_the_second_attempt_unless_they_are_preferred():
    def needs(x): ...

    def prefers(x): ...

    def shown(x):
        text = str(x)
        return lambda x: text

    overload(needs)(lambda x: shown(x) if isinstance(x, types.Literal) else None)
    overload(prefers, prefer_literal=True)(shown)
    found = njit(lambda n: (needs(1), needs(True), needs("a"), prefers(2), prefers(n)))(5)
    literals = "Literal[int](1)", "Literal[bool](True)", "Literal[str](a)", "Literal[int](2)"
    assert found == (*literals, "int64")


def test_methods_attributes_and_operators():
    overload_method(types.Array, "twice_at")(lambda a, i: lambda a, i: 2 * a[i])
    overload_attribute(types.Array, "last_item")(lambda a: lambda a: a[-1])

    @overload(operator.neg)
    def _reversed(x):
        return (lambda x: (x[1], x[0])) if isinstance(x, types.UniTuple) else None

    f = njit(lambda a: (a.twice_at(1), a.last_item, -(1, 2), -a[0]))
    assert f(np.array([3, 4, 5])) == (8, 5, (2, 1), -3)


def test_a_jitable_function_has_its_own_options():
    invert = register_jitable(error_model="numpy")(lambda x: 1 / x)
    assert njit(lambda x: invert(x))(0) == np.inf
    with pytest.raises(ZeroDivisionError):
        invert(0)


def test_what_the_template_decides_is_never_stale(tmp_path):
    project = Project(tmp_path)
    project.write(
        library="""
        import os
        from prelit.numba import extending, njit

        def stub(x): ...

        @extending.overload(stub)
        def choose(x):
            bits = x.bitwidth + int(os.environ.get("EXTRA", 0))
            return lambda x: x + bits

        f = njit(lambda x: stub(x))
        """
    )
    call = "import library; library.f(1)"
    assert project.run(call) == compiled(65)
    assert project.run(f"{call}, 'llvmlite' in sys.modules") == loaded([65, False])
    assert project.run(call, EXTRA="1") == recompiled(66)
    project.edit("library", "x + bits", "x - bits")
    assert project.run(call) == recompiled(-63)


def test_a_display_of_literals_gives_its_type_an_initial_value():
    def first_items(container): ...

    @overload(first_items)
    def _(container):
        if container.initial_value is None:
            return lambda container: literally(container)
        text = repr(container.initial_value)
        return lambda container: text

    @njit
    def show():
        sizes = [1, 2]
        sizes.append(3)
        return first_items(sizes), first_items({"a": 1})

    assert show() == ("[1, 2]", "{'a': 1}")
    with pytest.raises(errors.TypingError, match="literally"):
        njit(lambda n: first_items([n]))(1)


def test_a_template_that_begins_to_tell_layouts_apart_is_not_stale(tmp_path):
    project = Project(tmp_path)
    project.write(
        library="""
        import os
        import numpy as np
        from prelit.numba import extending, njit

        def stub(x): ...

        @extending.overload(stub)
        def choose(x):
            has_gaps = "TELL" in os.environ and x.layout == "A"
            return lambda x: has_gaps

        f, x = njit(lambda x: stub(x)), np.ones((3, 3))
        """
    )
    call = "from library import f, x; f(x[:, :2])"
    assert project.run(call) == compiled(False)
    assert project.run(call, TELL="1") == recompiled(True)
    assert project.run(f"{call}, 'llvmlite' in sys.modules", TELL="1") == loaded([True, False])
