"""A function's methods last as long as the function does."""

import functools
import gc
import weakref

import pytest

import prelit
from prelit.dispatch import overloaded
from prelit.overloads import all_methods


def make(value, backend=None):
    def helper(x):
        return 0

    @prelit.overload(helper, float, backend=backend)
    def _(x):
        return value + helper(1)

    return helper


@prelit.function
def apply(f):
    return f(1.0)


@pytest.mark.parametrize("backend", ["cpu", "interpreter"])
def test_a_factory_leaves_nothing_behind(backend):
    gc.collect()
    before, references = (len(all_methods()), len(overloaded)), []
    for value in range(4):
        helper = make(value + 0.5, backend if value % 2 else None)
        assert prelit.function(apply.function)(helper, backend=backend) == value + 0.5
        references.append(weakref.ref(helper))
    del helper
    gc.collect()
    assert not any(each() for each in references)
    assert (len(all_methods()), len(overloaded)) == before


def test_a_new_function_at_a_freed_address_has_only_its_own_methods():
    for value in range(5):
        make(7.0)
        gc.collect()
        assert apply(make(float(value), "interpreter")) == 0


@pytest.mark.parametrize("is_wrapped", [False, True])
@pytest.mark.parametrize(
    "overwrite",
    [lambda f: setattr(f, "__dict__", {}), lambda f: functools.wraps(make(9.0))(f)],
)
def test_methods_outlast_their_functions_dict(overwrite, is_wrapped):
    helper = make(2.0)
    if is_wrapped:  # by a wrapper in a cycle, which only the collector frees
        wrapper = functools.wraps(helper)(lambda x: x)
        wrapper.itself = wrapper
        del wrapper
    overwrite(helper)
    gc.collect()
    assert apply(helper) == 2
