"""Compare a compiled function with the plain one: its result or error, and what it changes."""

import copy
import dataclasses

import numpy as np

import prelit


def outcome(function, arguments):
    try:
        return function(*arguments)
    except Exception as error:
        if isinstance(error, prelit.CompileError):
            raise
        return error


def assert_same(actual, expected, types=True):
    if isinstance(expected, BaseException):
        assert type(actual) is type(expected), f"{actual!r} in place of {expected!r}"
        return
    if isinstance(actual, BaseException):
        raise actual
    if types or isinstance(expected, np.ndarray | tuple | list | dict | set):
        assert type(actual) is type(expected), f"{actual!r} in place of {expected!r}"
    if isinstance(expected, np.ndarray):
        np.testing.assert_array_equal(actual, expected, strict=True)
    elif isinstance(expected, dict):
        assert_same(list(actual.items()), list(expected.items()), types)
    elif isinstance(expected, tuple | list):
        assert len(actual) == len(expected), f"{actual!r} in place of {expected!r}"
        for ours, theirs in zip(actual, expected, strict=True):
            assert_same(ours, theirs, types)
    elif dataclasses.is_dataclass(expected):
        assert_same(vars(actual), vars(expected), types)
    else:
        assert actual == expected or (actual != actual and expected != expected)


def check(function, *calls, types=True):
    """Each call is a tuple of arguments, or a single one. Return the last compiled outcome.

    Without `types`, numbers need only be equal, as an int that has met a float becomes one.
    """
    compiled = prelit.function(function)
    for call in calls or [()]:
        ours, theirs = (copy.deepcopy(call if type(call) is tuple else (call,)) for _ in range(2))
        actual = outcome(compiled, ours)
        assert_same(actual, outcome(function, theirs), types)
        assert_same(ours, theirs, types)
    return actual
