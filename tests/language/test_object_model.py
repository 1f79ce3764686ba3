"""A class with a hook that kernels do not run is refused, also when it gains the hook later."""

import abc
import dataclasses
import functools
from collections import namedtuple
from typing import Protocol, SupportsFloat, runtime_checkable

import numpy as np
import pytest

import prelit
from prelit_test_support.kernel_text import define


def new_dataclass(**options):
    return dataclasses.make_dataclass("Record", ["a"], **options)


def new_tuple():
    return type("Record", (namedtuple("Record", "a"),), {})


class Doubling:
    def __get__(self, record, cls=None):
        return self if record is None else record.stored

    def __set__(self, record, value):
        record.stored = 2 * value


def doubling_reads(record, name):
    value = object.__getattribute__(record, name)
    return 2 * value if name == "a" else value


def refuse(*_):
    raise ValueError("refused by the class")


def outcome(call):
    try:
        return call()
    except (TypeError, ValueError) as error:
        return type(error)


BUILD = "Record(x).a"
HOOKS = {
    "__setattr__": (new_dataclass, lambda r, name, x: object.__setattr__(r, name, -x), BUILD),
    "__getattribute__": (new_dataclass, doubling_reads, BUILD),
    "__new__": (new_dataclass, refuse, BUILD),
    "a": (new_dataclass, Doubling(), BUILD),
    "__init__": (new_tuple, refuse, BUILD),
    "_make": (new_tuple, classmethod(lambda cls, _: cls(9)), "given._replace(a=x).a"),
    "__iter__": (new_tuple, None, "len(given._replace(a=x))"),
    "__reversed__": (new_tuple, lambda _: iter((7,)), "sum(reversed(given))"),
    "__len__": (new_tuple, staticmethod(lambda: 5), "len(given)"),
    "__bool__": (new_dataclass, functools.partialmethod(lambda _, x: x, False), "bool(given)"),
    "__eq__": (new_tuple, object.__eq__, "given == Record(3)"),
    "extra": (new_dataclass, functools.cached_property(lambda _: None), "given.extra is None"),
}


@pytest.mark.parametrize("name", HOOKS)
def test_a_hook_that_is_patched_in_is_refused(name):
    make, hook, text = HOOKS[name]
    cls = make()
    cls.extra = 1
    plain = define(f"def f(given, x): return {text}", Record=cls)["f"]
    compiled, given = prelit.function(plain), cls(3)
    before = plain(given, 4)
    assert compiled(given, 4) == compiled(given, 4) == before
    setattr(cls, name, hook)
    if name == "extra":
        hook.__set_name__(cls, name)
    given.stored = 3
    assert outcome(lambda: plain(given, 4)) != before
    with pytest.raises(prelit.CompileError, match="which compiled code cannot run"):
        compiled(given, 4)


@pytest.mark.parametrize("name", sorted(HOOKS.keys() - {"__eq__", "__iter__"}))
def test_the_interpreter_runs_a_hook_as_python_does(name):
    make, hook, text = HOOKS[name]
    cls = make()
    given = cls(3)
    given.stored = 3
    setattr(cls, name, hook)
    if name == "extra":
        hook.__set_name__(cls, name)
    plain = define(f"def f(given, x): return {text}", Record=cls)["f"]
    interpreted = outcome(lambda: prelit.function(plain)(given, 4, backend="interpreter"))
    assert interpreted == outcome(lambda: plain(given, 4))


def test_a_default_that_becomes_a_descriptor_is_refused():
    class Default:
        pass

    cls = dataclasses.make_dataclass("Record", [("a", int, Default())])
    build = prelit.function(lambda x: cls(x).a)
    assert build(3) == 3
    Default.__get__, Default.__set__ = Doubling.__get__, Doubling.__set__
    with pytest.raises(prelit.CompileError, match="the field `a` of Record is a descriptor"):
        build(3)


@pytest.mark.parametrize("options", [{"slots": True}, {"frozen": True}, {"kw_only": True}])
def test_the_options_of_a_dataclass_are_understood(options):
    cls = new_dataclass(bases=(abc.ABC,), **options)
    assert prelit.function(lambda x: cls(a=x + 1))(3) == cls(a=4)


def test_a_field_with_a_descriptor_is_read_by_python_but_not_rebuilt():
    cls = new_dataclass()
    cls.a = Doubling()
    assert prelit.function(lambda given: given.a)(cls(3)) == 6
    with pytest.raises(prelit.CompileError, match="print or return its fields"):
        prelit.function(lambda given: given)(cls(3))


@pytest.mark.parametrize(
    ("name", "hook", "text"),
    [
        ("__call__", lambda cls, x: type.__call__(cls, -x), "Record(3).a"),
        ("__instancecheck__", lambda cls, value: True, "isinstance(3, Record)"),
        ("__bool__", lambda cls: False, "bool(Record)"),
        ("__eq__", lambda cls, other: True, "Record == int"),
    ],
)
def test_a_hook_of_a_metaclass_is_refused(name, hook, text):
    metaclass = type("Meta", (type,), {})
    cls = new_dataclass(bases=(metaclass("Base", (), {}),))
    plain = define(f"def f(): return {text}", Record=cls)["f"]
    compiled, before = prelit.function(plain), plain()
    assert compiled() == before
    setattr(metaclass, name, hook)
    assert compiled(backend="interpreter") == plain() != before
    with pytest.raises(prelit.CompileError, match=f"Meta has its own `{name}`"):
        compiled()


def test_stored_code_knows_the_metaclass_and_the_compared_fields():
    def results(text, cls):
        return prelit.function(define(f"def f(): return {text}", Record=cls)["f"])()

    class Negating(type):
        def __call__(cls, x):
            return super().__call__(-x)

    assert results("Record(3).a", new_dataclass(bases=(type("Base", (), {}),))) == 3
    with pytest.raises(prelit.CompileError, match="`__call__`"):
        results("Record(3).a", new_dataclass(bases=(Negating("Base", (), {}),)))
    for compare in (True, False):
        cls = dataclasses.make_dataclass("Record", [("a", int, dataclasses.field(compare=compare))])
        assert results("Record(1) == Record(2)", cls) is not compare


def test_stored_code_knows_the_class_around_a_private_name():
    text = "_A__g, _B__g, __g = 1, 2, 3\nclass A:\n def f(): return __g\n"
    names = define(text + "class B:\n def f(): return __g\ndef f(): return __g")
    functions = names["A"].f, names["B"].f, names["f"]
    assert [prelit.function(each)() for each in functions] == [1, 2, 3]


@runtime_checkable
class Stepping(Protocol):
    def step(self): ...


@runtime_checkable
class Sized(Protocol):
    size: int


def test_a_protocol_is_decided_only_where_the_class_decides_it():
    walker = new_dataclass(namespace={"step": lambda self: 1})
    check = prelit.function(lambda x: (isinstance(x, Stepping), isinstance(2.0, SupportsFloat)))
    assert (check(walker(1)), check(3)) == ((True, True), (False, True))
    by_field = dataclasses.make_dataclass("Record", ["step"])(1)
    assert check(by_field, backend="interpreter") == (True, True)
    with pytest.raises(prelit.CompileError, match="depends on its attributes"):
        check(by_field)
    with pytest.raises(prelit.CompileError, match="from a class alone"):
        prelit.function(lambda x: isinstance(x, Sized))(np.ones(2))


def test_an_object_that_claims_another_class_is_refused():
    proxy = type("Proxy", (), {"__class__": int})()
    check = prelit.function(lambda: isinstance(proxy, int))
    assert check(backend="interpreter") is True
    with pytest.raises(prelit.CompileError, match="Proxy has its own `__class__`"):
        check()


def test_a_kind_of_array_is_not_guessed():
    with pytest.raises(prelit.CompileError, match="cannot tell a recarray"):
        prelit.function(lambda x: isinstance(x, np.recarray))(
            np.zeros(2, "i4,i4").view(np.recarray)
        )


@pytest.mark.parametrize("base", [np.float64, str])
def test_a_subclass_of_a_number_or_a_string_is_refused(base):
    value = type("Odd", (base,), {"__add__": lambda self, other: 0})(1)
    with pytest.raises(prelit.CompileError, match="a subclass of"):
        prelit.function(lambda: value + value)()


def test_a_captured_numpy_string_is_not_stale():
    mode = np.str_("a")
    is_a = prelit.function(lambda: mode == "a")
    assert is_a()
    mode = np.str_("b")
    assert not is_a()


@pytest.mark.parametrize(
    ("name", "result", "text"), [("__bool__", 2, "not given"), ("__len__", 1.5, "len(given)")]
)
def test_a_special_method_must_return_what_python_asks_for(name, result, text):
    cls = new_dataclass(namespace={name: lambda self: result})
    with pytest.raises(prelit.CompileError, match=f"`{name}` must return"):
        prelit.function(define(f"def f(given): return {text}")["f"])(cls(1))


def test_a_named_tuple_that_declines_an_operator_is_not_joined_as_a_tuple():
    cls = new_tuple()
    cls.__add__ = lambda self, other: NotImplemented
    with pytest.raises(prelit.CompileError, match="not defined"):
        prelit.function(lambda given: given + given)(cls(1))


def test_an_abstract_record_cannot_be_built():
    text = """
import abc, dataclasses
@dataclasses.dataclass
class Shape(abc.ABC):
    side: int
    @abc.abstractmethod
    def area(self): ...
class Square(Shape):
    def area(self): return self.side**2
@function
def side_of(cls): return cls(3).side
"""
    names = define(text)
    assert names["side_of"](names["Square"]) == 3
    with pytest.raises(prelit.CompileError, match="Shape is abstract"):
        names["side_of"](names["Shape"])
