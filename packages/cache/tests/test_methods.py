"""Dispatch follows specificity and the stack, never the order of registration."""

import itertools

import pytest

from prelit_cache.methods import AmbiguousMethods, MethodTable, dispatch


def implementation(name, module="first"):
    function = eval("lambda: name", {"__name__": module, "name": name})
    function.__qualname__, function.__module__ = name, module
    return function


def table_of(*methods):
    table = MethodTable("test")
    for name, classes, *variadic in methods:
        table.add(max, classes, implementation(name), *variadic)
    return table


def chosen(stack, *classes):
    method = dispatch(stack, max, [cls.__mro__ for cls in classes])
    return method and method.implementation()


def test_most_specific_method_wins_in_every_order():
    methods = [("any", (object, object)), ("int", (int, object)), ("both", (bool, int))]
    calls = [(bool, bool), (bool, str), (int, int), (str, int), (int,), (int, int, int)]
    for order in itertools.permutations(methods):
        found = [chosen([table_of(*order)], *classes) for classes in calls]
        assert found == ["both", "int", "int", "any", None, None]


def test_tie_names_both_methods_in_every_order():
    methods = [("left", (int, object)), ("right", (object, int)), ("any", (object, object))]
    for order in itertools.permutations(methods):
        with pytest.raises(AmbiguousMethods) as caught:
            chosen([table_of(*order)], int, int)
        assert str(caught.value) == "first.left(int, object) and first.right(object, int)"
        assert chosen([table_of(*order)], int, str) == "left"
        assert chosen([table_of(*order, ("both", (int, int)))], int, int) == "both"


def test_first_table_with_a_match_wins_over_a_closer_match_below():
    stack = [table_of(("text", (str,))), table_of(("any", (object,))), table_of(("int", (int,)))]
    assert [chosen(stack, str), chosen(stack, int)] == ["text", "any"]


def test_variadic_method_yields_to_a_fixed_one():
    stack = [table_of(("many", (int,), True), ("one", (int,)), ("two", (int, object)))]
    assert [chosen(stack, *[int] * count) for count in range(4)] == [None, "one", "two", "many"]


def test_module_replaces_its_own_method_but_ties_with_anothers():
    table = table_of(("old", (int,)), ("new", (int,)))
    assert chosen([table], int) == "new"
    table.add(max, (int,), implementation("rival", "second"))
    with pytest.raises(AmbiguousMethods, match=r"first\.new\(int\) and second\.rival\(int\)"):
        chosen([table], int)


def test_reloading_a_module_retires_its_methods():
    table, function = table_of(("any", (object,))), implementation("int", "reloaded")
    table.add(max, (int,), function)
    assert chosen([table], int) == "int"
    function.__globals__["__spec__"] = object()
    assert chosen([table], int) == "any"


def test_functions_are_told_apart_by_identity_and_need_no_hash():
    first, equal, table = [], [], MethodTable("test")
    assert not table
    table.add(first, (), implementation("only"))
    assert (bool(table), table.knows(first), table.knows(equal)) == (True, True, False)
