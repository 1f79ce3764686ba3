"""Members of enumerations that are not of ints."""

from enum import Enum

from prelit.numba import njit, typed, typeof
from prelit.numba.experimental import jitclass
from prelit_test_support.scratch_projects import Project


class Size(Enum):
    SMALL = 0.5
    LARGE = 2.5


class Word(Enum):
    YES = "yes"
    NO = "no"


def test_members_are_compared_and_have_values():
    @njit
    def describe(size, is_agreed):
        word = Word.YES if is_agreed else Word["NO"]
        return size == Size.SMALL, size != Size.SMALL, size == word, size.value, word.value, word

    assert describe(Size.SMALL, True) == (True, False, False, 0.5, "yes", Word.YES)
    assert describe(Size.LARGE, False) == (False, True, False, 2.5, "no", Word.NO)


def test_members_are_stored():
    @jitclass({"size": typeof(Size.SMALL)})
    class Box:
        def __init__(self, size):
            self.size = size

    @njit
    def total(box, sizes, plain):
        prices = {Size.SMALL: 1, Size.LARGE: 10}
        return box.size.value + sizes[0].value + prices[box.size], plain[0] == box.size

    assert total(Box(Size.LARGE), typed.List([Size.SMALL]), [Size.LARGE]) == (13, True)


def test_an_edit_of_the_class_is_seen(tmp_path):
    project = Project(tmp_path)
    project.write(
        program="""
        from enum import Enum
        from prelit.numba import njit

        class Size(Enum):
            SMALL = 1

        @njit
        def value_of(size):
            return size.value
        """
    )
    step = "from program import *; value_of(list(Size)[-1])"
    assert project.run(step).value == 1
    warm = project.run(step)
    assert (warm.value, warm.compiled) == (1, 0)
    project.edit("program", "SMALL = 1", "SMALL = 1; LARGE = 7")
    assert project.run(step).value == 7
