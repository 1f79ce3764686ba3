"""A captured object's getter runs before the launch, so it must not read what a kernel writes."""

from types import SimpleNamespace

import numpy as np
import pytest

import prelit


class First:
    def __get__(self, model, cls):
        return model.x[0]


class Row:
    __slots__ = ("cells",)

    def __init__(self, cells):
        self.cells = cells

    def __getitem__(self, position):
        return self.cells[position]

    def __len__(self):
        return int(self.cells[0])


def head(array):
    return array[0]


class Model:
    described = First()

    def __init__(self):
        self.x, self.y, self.scale = np.ones(4), np.ones(4), 3.0
        self.origin = SimpleNamespace(x=2.0)
        self.row, self.fields = Row(self.x), {"u": self.x, "dt": 0.5}

    def __getattr__(self, name):
        return self.x[0] if name == "hooked" else object.__getattribute__(self, name)

    def start(self):
        return self.x[0]

    @property
    def count(self):
        cells = self.x
        return len(cells) * cells.shape[0] // self.x.size


def with_getter(getter):
    return type("Model", (Model,), {"value": property(getter)})()


def write_then_read(model):
    @prelit.function
    def run(x):
        x[0] = 5
        return model.value

    return run


@pytest.mark.parametrize(
    "getter",
    [
        lambda self: self.x[0],
        lambda self: self.x.sum(),
        lambda self: sum(x for x in self.x),
        lambda self: head(self.x),
        lambda self: self.start(),
        lambda me: (lambda model: model.x[0])(me),
        lambda self: [self][0].start(),
        lambda self: self.described,
        lambda self: self.hooked,
        lambda self: self.row[0],
        lambda self: len(self.row),
        lambda self: self.fields["u"][0],
        lambda self: (self.scale, self.x[0]),
    ],
)
def test_a_getter_of_written_memory_is_refused(getter):
    model = with_getter(getter)
    run = write_then_read(model)
    assert run(np.ones(4)) == getter(model)  # which leaves a plan
    with pytest.raises(prelit.CompileError, match=r"`Model.value` before the launch.*`x`"):
        run(model.x[:2])
    assert model.x[0] == 1


@pytest.mark.parametrize(
    "getter",
    [
        lambda self: self.count,
        lambda self: self.scale * len(self.x),
        lambda self: self.y[0],
        lambda self: self.origin.x,
        lambda self: self.x is None,
        lambda head: sum(x for x in head.y),
        lambda self: self.fields["u"].size + self.x[0].ndim,
        lambda self: 0 if self.x is None else 1,
        lambda self: self.row.cells.ndim,
        lambda self: self.fields["dt"],
        lambda self: len({self.scale, 1}),
    ],
)
def test_other_getters_run_in_python(getter):
    model = with_getter(getter)
    assert write_then_read(model)(model.x) == getter(model)


def test_descriptors_hooks_and_copies_are_refused_but_views_and_methods_are_live():
    def launch(read, getter=None):
        model = with_getter(getter)

        @prelit.function
        def run():
            model.x[0] = 5
            return read(model)

        return run()

    for arguments in [
        (lambda model: model.described,),
        (lambda model: model.hooked,),
        (lambda model: model.value[0], lambda self: 2 * self.x),
    ]:
        with pytest.raises(prelit.CompileError, match="make it a method"):
            launch(*arguments)
    assert launch(lambda model: model.start()) == 5
    assert launch(lambda model: model.value[0], lambda self: self.x[:-1]) == 5
    assert launch(lambda model: model.value[0], lambda self: self.y if self.scale else self.x) == 1


def test_the_search_of_a_long_chain_of_objects_ends_early():
    visited = []

    class Link:
        def __init__(self, rest):
            self.rest = rest

        @property
        def __dict__(self):
            visited.append(self)
            return {"rest": self.rest}

    model = with_getter(lambda self: 1 if self.rest else 0)
    model.rest = None
    for _ in range(5000):
        model.rest = Link(model.rest)
    assert write_then_read(model)(model.x) == 1
    assert 0 < len(set(visited)) < 1000
