"""Each way that a kernel can reach something, with a change to it that alters the result."""

import textwrap
from typing import NamedTuple

PRELUDE = """
import abc, dataclasses, enum, functools, types
from dataclasses import dataclass
from typing import NamedTuple

def double(x):
    return 2 * x

def triple(x):
    return 3 * x
"""


class Change(NamedTuple):
    """The kernel stores `expression`; `x` is 5 and `given` is the value of `argument`."""

    setup: str
    expression: str
    change: str
    argument: str = "None"
    compiles: int = 1
    invalidates: int = 1

    def module(self, name):
        kernel = f"\n@prelit.kernel\ndef {name}(out, x, given):\n    out[0] = {self.expression}\n"
        arguments = f"\ndef arguments():\n    return {name}, 5, {self.argument}\n"
        return PRELUDE + textwrap.dedent(self.setup) + kernel + arguments


def _data(*fields):
    """The change travels with the launch, or leads to an equal answer."""
    return Change(*fields)._replace(compiles=0, invalidates=0)


def _signature(*fields):
    """The change shows in the argument types, so no stored edge is even tried."""
    return Change(*fields)._replace(invalidates=0)


_LIBRARY = "library = types.ModuleType('library'); library.f = double; library.K = 2\n"
_DECORATOR = """
def plus_one(function):
    @functools.wraps(function)
    def wrapper(*arguments):
        return function(*arguments) + 1
    return wrapper
f = plus_one(double)
"""
_POINT = """
class Base:
    factor = 2
    def inherited(self):
        return self.a * 2
@dataclass
class Point(Base):
    a: int
    b: int = 2
    def scaled(self):
        return self.a * self.factor
    @property
    def size(self):
        return self.a + self.b
    @staticmethod
    def static(x):
        return 2 * x
    @classmethod
    def made(cls, x):
        return cls(x, x)
    def __mul__(self, other):
        return self.a * other
"""
_MODEL = """
class Model:
    rate = 2
    def step(self, x):
        return self.rate * x
    @property
    def twice(self):
        return 2 * self.rate
model = Model()
"""
_PAIR = "class Pair(NamedTuple):\n    a: int\n    b: int = 2\n"
_SWAPPED = "class Pair(NamedTuple):\n    b: int\n    a: int = 2\n"
_ROWS = "rows = np.array([(1, 2)], [('a', 'i8'), ('b', 'i8')])"

CHANGES = {
    # Helpers
    "module_attribute": Change(_LIBRARY, "library.f(x)", "library.f = triple"),
    "module_rebound": Change(
        _LIBRARY, "library.f(x)", "library = types.ModuleType('library'); library.f = triple"
    ),
    "module_getattr": Change(
        _LIBRARY + "library.__getattr__ = lambda name: library.f",
        "library.lazy(x)",
        "library.f = triple",
    ),
    "alias": Change("f = double", "f(x)", "f = triple"),
    "aliases_part": Change("f = g = double", "f(x) + g(x)", "g = triple"),
    "aliases_join": Change("f, g = double, triple", "f(x) + g(x)", "g = f"),
    "aliases_swap": Change("f, g = double, triple", "f(x) - g(x)", "f, g = g, f"),
    "code_replaced": Change("", "double(x)", "double.__code__ = triple.__code__"),
    "code_replaced_in_tuple": Change(
        "fs = ((double,),)", "fs[0][0](x)", "double.__code__ = triple.__code__"
    ),
    "tuple_item": Change("fs = (abs, double)", "fs[1](x)", "fs = (abs, triple)"),
    "tuple_grows": Change("fs = (double,)", "sum(f(x) for f in fs)", "fs += (triple,)"),
    "list_item": Change("fs = [double]", "fs[0](x)", "fs[0] = triple"),
    "list_grows": Change("fs = [double]", "fs[-1](x)", "fs.append(triple)"),
    "list_iterated": Change("ks = [1, 2]", "sum(k for k in ks)", "ks.append(3)"),
    "list_in_tuple": Change("ks = ([2],)", "ks[0][0] * x", "ks[0][0] = 3"),
    "list_emptied": Change("ks = [1]", "1 if ks else 2", "ks.clear()"),
    "dict_item": Change("fs = {'f': double}", "fs['f'](x)", "fs['f'] = triple"),
    "dict_nested": Change("c = {'a': {0: 2}}", "c['a'][0] * x", "c['a'][0] = 3"),
    "default_helper": Change(
        "def f(x, g=double):\n    return g(x)", "f(x)", "f.__defaults__ = (triple,)"
    ),
    "default_redefined": Change(
        "def f(x, k=2):\n    return k * x", "f(x)", "def f(x, k=3):\n    return k * x"
    ),
    "default_mutated": Change(
        "def f(x, k=[2]):\n    return k[0] * x", "f(x)", "f.__defaults__[0][0] = 3"
    ),
    "keyword_default": Change(
        "def f(x, *, k=2):\n    return k * x", "f(x)", "f.__kwdefaults__['k'] = 3"
    ),
    "closure_helper": Change(
        "f = (lambda g: lambda x: g(x))(double)", "f(x)", "f.__closure__[0].cell_contents = triple"
    ),
    "closure_int": Change("make = lambda k: lambda x: k * x\nf = make(2)", "f(x)", "f = make(3)"),
    "closure_float": _data(
        "make = lambda k: lambda x: k * x\nf = make(2.0)", "f(x)", "f = make(3.0)"
    ),
    "global_becomes_cell": Change(
        "k = 2\nf = lambda x: k * x", "f(x)", "f = (lambda k: lambda x: k * x)(3)"
    ),
    "same_code_other_globals": Change(
        "k = 2\nf = lambda x: k * x", "f(x)", "f = types.FunctionType(f.__code__, {'k': 3})"
    ),
    "decorated_helper": Change(_DECORATOR, "f(x)", "f = plus_one(triple)"),
    "decorator_added": Change(_DECORATOR, "f(x)", "f = plus_one(f)"),
    "sequential_helper": Change(
        "f = prelit.function(double)", "f(x)", "f = prelit.function(triple)"
    ),
    "helper_of_nested_function": Change("", "(lambda: double(x))()", "double = triple"),
    "argument": _signature("f = double", "given(x)", "f = triple", "f"),
    "argument_in_tuple": _signature("f = double", "given[1](x)", "f = triple", "(1, f)"),
    "helper_of_argument": Change("f = lambda x: double(x)", "given(x)", "double = triple", "f"),
    "cell_of_argument": Change(
        "make = lambda k: lambda x: k * x\nk = 2", "given(x)", "k = 3", "make(k)"
    ),
    "builtin_shadowed": Change("", "abs(x)", "abs = triple"),
    "builtin_unshadowed": Change("abs = triple", "abs(x)", "del abs"),
    "library_function": Change("f = math.floor", "f(x / 2)", "f = math.ceil"),
    "library_swapped": Change("xp = math", "xp.remainder(x, 3)", "xp = np"),
    "function_attribute": Change("double.k = 2", "double.k * x", "double.k = 3"),
    # Constants
    "module_constant": Change(_LIBRARY, "library.K * x", "library.K = 3"),
    "int_to_float": Change("K = 1", "isinstance(K, int)", "K = 1.0"),
    "int_to_bool": Change("c = [1]", "isinstance(c[0], bool)", "c[0] = True"),
    "sign_of_zero": Change("c = [0.0]", "math.copysign(1, c[0])", "c[0] = -0.0"),
    "sign_of_numpy_zero": Change("c = [np.float32(0)]", "math.copysign(1, c[0])", "c[0] *= -1"),
    "imaginary_part": Change("c = [1 + 2j]", "c[0].imag", "c[0] = 1 + 3j"),
    "equal_hashes": Change("K = -1", "K * x", "K = -2"),
    "huge_int": Change("K = 2**70", "K * 1.0", "K = 2**71"),
    "string": Change("MODE = 'a'", "1 if MODE == 'a' else 2", "MODE = 'b'"),
    "none": Change("K = None", "x if K is None else K", "K = 3"),
    "scalar_class": Change("T = np.float32", "T(0.1)", "T = np.float64"),
    "dtype": Change("c = [np.dtype('f4')]", "c[0].itemsize", "c[0] = np.dtype('f8')"),
    "sentinel": Change("A = B = object()", "1 if A is B else 2", "B = object()"),
    "range": Change("R = range(3)", "sum(k for k in R)", "R = range(4)"),
    "enum_member": _data(
        "E = enum.Enum('E', 'A B'); MODE = E.A", "1 if MODE is E.A else 2", "MODE = E.B"
    ),
    "array_contents": _data("table = np.arange(9)", "table[x]", "table[5] = 0"),
    "array_rebound": _data("table = np.arange(9)", "table[x] * len(table)", "table = table[1:]"),
    "array_dtype": Change("table = np.arange(9)", "table[x]", "table = table / 2"),
    "array_stride": Change("table = np.arange(20)", "table[x]", "table = table[::2]"),
    "array_in_tuple_resized": _data(
        "t = (np.arange(6).copy(),)", "len(t[0])", "t[0].resize(99, refcheck=False)"
    ),
    # Objects and classes
    "class_attribute": Change(_MODEL, "Model.rate * x", "Model.rate = 3"),
    "instance_shadows_class": Change(_MODEL, "model.rate * x", "model.rate = 3"),
    "object_method": Change(_MODEL, "model.step(x)", "Model.step = lambda self, x: x"),
    "object_property": Change(_MODEL, "model.twice", "model.rate = 3"),
    "bound_method": Change(_MODEL + "f = model.step", "f(x)", "model.rate = 3"),
    "bound_argument": Change(_POINT, "given()", "Base.factor = 3", "Point(5).scaled"),
    "object_changes_class": Change(
        _MODEL, "model.rate", "model.__class__ = type('Model', (), {'rate': 3})"
    ),
    # Records
    "method": Change(_POINT, "given.scaled()", "Point.scaled = lambda p: p.a", "Point(5)"),
    "method_code": Change(
        _POINT, "given.scaled()", "Point.scaled.__code__ = (lambda p: p.a).__code__", "Point(5)"
    ),
    "method_of_base": Change(_POINT, "Point(x).inherited()", "Base.inherited = lambda p: p.a"),
    "method_overridden": Change(_POINT, "Point(x).inherited()", "Point.inherited = lambda p: p.a"),
    "attribute_of_base": Change(_POINT, "Point(x).scaled()", "Base.factor = 3"),
    "property": Change(_POINT, "Point(x).size", "Point.size = property(lambda p: p.a)"),
    "static_method": Change(_POINT, "Point(x).static(x)", "Point.static = staticmethod(triple)"),
    "class_method": Change(
        _POINT, "Point.made(x).b", "Point.made = classmethod(lambda cls, x: cls(x))"
    ),
    "operator": Change(_POINT, "Point(x) * 2", "Point.__mul__ = lambda p, k: p.a + k"),
    "truth_defined": Change(_POINT, "1 if Point(x) else 2", "Point.__bool__ = lambda p: False"),
    "field_default": Change(_POINT, "Point(x).b", _POINT.replace("int = 2", "int = 3")),
    "field_not_compared": Change(
        _POINT,
        "Point(x, 1) == Point(x, 2)",
        _POINT.replace("int = 2", "int = dataclasses.field(default=2, compare=False)"),
    ),
    "field_of_captured_record": Change(_POINT + "p = Point(1)", "p.a", "p.a = 3"),
    "field_of_argument": _data(_POINT + "p = Point(1)", "given.a", "p.a = 3", "p"),
    "base_redefined": Change(_POINT, "isinstance(Point(x), Base)", "class Base: pass"),
    "bases_assigned": Change(
        _POINT + "class Other: pass", "isinstance(Point(x), Base)", "Point.__bases__ = (Other,)"
    ),
    "fields_swapped": Change(_PAIR, "Pair(x).a", _SWAPPED),
    "fields_of_argument_swapped": _signature(_PAIR, "given.a", _SWAPPED, "Pair(5)"),
    "named_tuple_default": Change(_PAIR, "Pair(x).b", _PAIR.replace("2", "3")),
    "structured_fields_renamed": Change(_ROWS, "rows[0]['a']", "rows.dtype.names = 'b', 'a'"),
    "abstract_base_registered": Change(
        _PAIR + "class Shape(abc.ABC): pass", "isinstance(Pair(x), Shape)", "Shape.register(Pair)"
    ),
    "private_attribute": Change(
        "class C:\n    __k = 2\n    def f(self):\n        return self.__k\nc = C()",
        "c.f()",
        "C._C__k = 3",
    ),
}

#: The changes of a number, which goes as data once a process has seen it change.
OF_NUMBERS = """
list_in_tuple dict_nested default_redefined default_mutated keyword_default closure_int
same_code_other_globals cell_of_argument function_attribute module_constant sign_of_zero
sign_of_numpy_zero imaginary_part equal_hashes class_attribute instance_shadows_class
object_property bound_method bound_argument object_changes_class attribute_of_base field_default
field_of_captured_record named_tuple_default private_attribute
""".split()
