"""Which of NumPy's classes are aliases differs between systems. Kernels see the same on all."""

import numpy as np
import pytest

import prelit
from prelit import numba
from prelit_abi.library_names import library_name
from prelit_test_support.scratch_projects import Project, compiled, loaded

NAMES = "intc", "uintc", "long", "ulong", "longlong", "ulonglong"
if np.dtype(np.longdouble).itemsize == 8:  # on Windows, and on Apple silicon
    NAMES += "longdouble", "clongdouble"


@pytest.fixture(params=NAMES)
def classes(request):
    """A class that is named after a type of C, and the one that is named after its size."""
    named = getattr(np, request.param)
    return named, np.dtype(np.dtype(named).name).type


def everywhere(function, *arguments):
    on_cpu, interpreted = (
        prelit.function(function)(*arguments, backend=each) for each in ("cpu", "interpreter")
    )
    assert on_cpu == interpreted
    return on_cpu


def test_a_number_is_an_instance_of_both_classes_of_its_dtype(classes):
    named, sized = classes
    either = named | str

    def tests(x, a):
        return (
            (isinstance(x, named), isinstance(x, sized), isinstance(x, (str, named))),
            (isinstance(a[0], named), isinstance(a[0] + x, sized), isinstance(named(1), either)),
            (type(x) is named, type(x) == sized, type(a[0]) in (named,)),  # noqa: E721
            (a.dtype.type is named, a.dtype == named, isinstance(a.dtype, type(np.dtype(named)))),
            (not isinstance(x, np.int16), not isinstance(1, named), type(np.int16(1)) is not named),
        )

    for cls in classes:
        assert everywhere(tests, cls(3), np.ones(2, cls)) == ((True,) * 3,) * 5


def test_only_a_dtype_is_an_instance_of_the_classes_of_dtypes():
    def tests(a):
        return (
            (isinstance(a.dtype, np.dtype), isinstance(a.dtype, np.dtypes.Float64DType)),
            (isinstance(a, np.dtype), isinstance(a.dtype, np.dtypes.Int8DType)),
        )

    assert everywhere(tests, np.ones(1)) == ((True, True), (False, False))


def test_a_class_or_a_dtype_that_is_passed_gives_the_same_whichever_came_first(classes):
    named, sized = classes
    for cls in classes:
        found = everywhere(lambda c, d: (c, d.type, d.char), cls, np.dtype(cls))
        assert found == (sized, sized, np.dtype(sized).char)
    held = np.array([named, sized, np.int16], object)
    found = everywhere(lambda a: (a[0] is named, named is a[1], a[2] is named), held)
    assert found == (True, True, False)


def test_an_overload_for_either_class_fits_both_and_that_for_the_sized_one_wins(classes):
    named, sized = classes

    def which(x):
        return 0

    def answers():
        return [everywhere(lambda x: which(x), cls(1)) for cls in (named, sized, np.int16)]

    prelit.overload(which, named)(lambda x: 1)
    assert answers() == [1, 1, 0]
    prelit.overload(which, sized)(lambda x: 2)
    assert answers() == [2, 2, 0]


def test_the_drop_in_answers_as_numba_does():
    real = pytest.importorskip("numba")

    def tests(x):
        return (
            isinstance(x, np.intc),
            isinstance(x, np.int32),
            isinstance(x, np.longlong),
            isinstance(x, np.int64),
        )

    ours, theirs = numba.njit(tests), real.njit(tests)
    for cls in np.intc, np.int32, np.longlong, np.int64:
        assert ours(cls(1)) == theirs(cls(1))


def test_both_classes_have_one_name_in_stored_code(classes):
    named, sized = classes
    assert library_name(named) == f"numpy:{sized.__name__}"


def test_stored_code_serves_a_system_with_other_aliases_unless_it_reads_a_letter(tmp_path):
    project = Project(tmp_path)
    project.write(
        library="test = prelit.function(lambda x: isinstance(x, np.intc | np.longlong))\n"
        "letter = prelit.function(lambda x: x.dtype.char)"
    )
    test, letter = (
        f"import library, numpy; library.{x}(numpy.int64(1))" for x in ("test", "letter")
    )
    assert project.run(test) == compiled(True)
    aliases = "import numpy; numpy.intc, numpy.longlong = numpy.int32, numpy.int64"
    assert project.run(f"{aliases}; {test}") == loaded(True)
    assert project.run(letter).compiled == 1
    assert project.run(f"import numpy; numpy.long = numpy.int16; {letter}").invalidated == 1
