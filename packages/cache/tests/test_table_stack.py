"""A flat stack of method tables answers as nested look-up does, however it was filled."""

import random

import pytest

from prelit_cache.methods import AmbiguousMethods, MethodTable, dispatch

FUNCTIONS = (abs, len)


def random_classes(rng):
    classes = [object]
    while len(classes) < 7:
        bases = tuple(rng.sample(classes, min(len(classes), rng.randint(1, 2))))
        try:
            classes.append(type(f"C{len(classes)}", bases, {}))
        except TypeError:  # these bases have no consistent order
            pass
    return classes


def random_methods(rng, classes):
    """A list of (function, classes, implementation, variadic), each from a module of its own."""
    methods = []
    for number in range(rng.randint(0, 14)):
        implementation = eval("lambda: None", {"__name__": f"module{number}"})
        named = tuple(rng.choices(classes, k=rng.randint(1, 2)))
        methods.append((rng.choice(FUNCTIONS), named, implementation, rng.random() < 0.2))
    return methods


def applies(method, function, arguments):
    own_function, classes, _, variadic = method
    count_fits = len(classes) == len(arguments) or (variadic and len(classes) < len(arguments))
    return own_function is function and count_fits and all(map(issubclass, arguments, classes))


def is_as_specific(first, second, arguments):
    """At each argument, the walk up the MRO meets `first` no later; `*rest` comes last of all."""
    for position, argument in enumerate(arguments):
        mine, theirs = (method[1][position : position + 1] for method in (first, second))
        met = next(((cls,) for cls in argument.__mro__ if (cls,) in (mine, theirs)), ())
        if met != mine:
            return False
    return second[3] or not first[3]


def overlay(methods, parent):
    """Nested look-up: a table answers if it can, and else asks the one that it lies over."""

    def look_up(function, arguments):
        found = [method for method in methods if applies(method, function, arguments)]
        if not found:
            return parent(function, arguments)
        for method in found:
            others = [other for other in found if other is not method]
            if all(
                is_as_specific(method, other, arguments)
                and not is_as_specific(other, method, arguments)
                for other in others
            ):
                return method[2]
        return "tie"

    return look_up


def shuffled_stack(rng, layers):
    stack = [MethodTable(f"table {depth}") for depth in range(len(layers))]
    additions = [
        (table, each) for table, layer in zip(stack, layers, strict=True) for each in layer
    ]
    for table, method in rng.sample(additions, len(additions)):
        table.add(*method)
    return stack


def flat_look_up(stack, function, arguments):
    try:
        method = dispatch(stack, function, [cls.__mro__ for cls in arguments])
    except AmbiguousMethods as tie:
        return "tie", str(tie)
    return method and method.implementation, ""


@pytest.mark.parametrize("depth", [1, 2, 3, 4, 5, 12])
def test_flat_stack_agrees_with_nested_look_up_in_any_order_of_registration(depth):
    rng = random.Random(depth)
    kinds = set()
    for _ in range(60):
        classes = random_classes(rng)
        layers = [random_methods(rng, classes) for _ in range(depth)]
        nested = lambda function, arguments: None
        for layer in reversed(layers):
            nested = overlay(layer, nested)
        first, second = shuffled_stack(rng, layers), shuffled_stack(rng, layers)
        for _ in range(30):
            query = rng.choice(FUNCTIONS), rng.choices(classes, k=rng.randint(1, 3))
            answer = flat_look_up(first, *query)
            assert answer == flat_look_up(second, *query)
            assert answer[0] == nested(*query)
            kinds.add("method" if callable(answer[0]) else answer[0])
    assert kinds == {"method", "tie", None}
