from collections import Counter

import pytest

import prelit.testing
from prelit.interpreter import InterpreterBackend
from prelit.testing.subgroups import Subgroups


class TestInterpreter(prelit.testing.Conformance):
    backend = "interpreter"


@pytest.mark.parametrize("size", [1, 4, 64])
class TestOtherSubgroupSizes(Subgroups):
    @pytest.fixture(autouse=True)
    def use_size(self, size):
        self.backend = InterpreterBackend()
        self.backend.subgroup_size = size


def test_no_group_hides_a_test_of_another():
    groups = prelit.testing.Conformance.__bases__
    names = Counter(name for group in groups for name in vars(group) if not name.startswith("__"))
    assert [name for name, count in names.items() if count > 1] == []


def test_a_backend_that_runs_nothing_fails():
    class Idle(prelit.Backend):
        name = "idle"

        def launch(self, call):
            pass

    class Suite(prelit.testing.Conformance):
        backend = Idle()

    with pytest.raises(AssertionError, match="Arrays are not equal"):
        Suite().test_arithmetic_on_integers("int32")


def test_a_missing_capability_skips_only_what_needs_it():
    class Single(InterpreterBackend):
        capabilities = frozenset()

    class Suite(prelit.testing.Conformance):
        backend = Single()

    Suite().test_arithmetic_on_floats("float32")
    with pytest.raises(pytest.skip.Exception, match="lacks float64"):
        Suite().test_arithmetic_on_floats("float64")
