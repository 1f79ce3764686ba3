"""Whatever a kernel looked up may change, and the next launch follows, live or in a new process."""

import textwrap
from dataclasses import dataclass
from typing import NamedTuple

import pytest

import prelit


class Scenario(NamedTuple):
    """`expression` is worth `before` after `setup`, and `after` once `change` has run too."""

    setup: str
    expression: str
    change: str
    before: float = 2
    after: float = 3
    compiles: int = 1


S = Scenario
HELPER = "def h(): return 2"
MAKE = "def make(c): return lambda: c\n"
RECORD = """
from dataclasses import dataclass
@dataclass
class R:
    v: int
    def get(self): return self.v
r = R(2)
"""
SCENARIOS = {
    "helper redefined": S(HELPER, "h()", "def h(): return 3"),
    "helper of a helper": S(f"{HELPER}\ndef g(): return h()", "g()", "h = lambda: 3"),
    "helper's code swapped": S(HELPER, "h()", "h.__code__ = (lambda: 3).__code__"),
    "compiled helper": S(f"@prelit.function\n{HELPER}", "h()", "h = prelit.function(lambda: 3)"),
    "two names part": S(f"{HELPER}\ng = h", "g() + h()", "g = lambda: 3", 4, 5),
    "global": S("N = 2", "N", "N = 3"),
    "global's type": S("N = 2", "np.uint8(255) + N", "N = 2.0", 1, 257),
    "global's sign of zero": S("Z = 0.0", "np.copysign(2, Z)", "Z = -0.0", 2, -2),
    "global NumPy scalar": S("N = np.float32(2)", "N", "N = np.float32(3)"),
    "global dtype": S("T = np.int32", "T(2.5)", "T = np.float32", 2, 2.5),
    "global tuple": S("T = (1, (1, 2))", "T[1][1]", "T = (1, (1, 3))"),
    "global that chooses a branch": S("ON = True", "2 if ON else 3", "ON = False"),
    "library function": S("f = np.floor", "f(2.5)", "f = np.ceil"),
    "int in a new closure": S(f"{MAKE}h = make(2)", "h()", "h = make(3)"),
    "int in a cell": S(f"{MAKE}h = make(2)", "h()", "h.__closure__[0].cell_contents = 3"),
    "default": S("def h(a=2): return a", "h()", "h.__defaults__ = (3,)"),
    "keyword default": S("def h(*, a=2): return a", "h()", "h.__kwdefaults__['a'] = 3"),
    "module attribute": S("m = type(sys)('m')\nm.N = 2", "m.N", "m.N = 3"),
    "class attribute": S("class C: N = 2", "C.N", "C.N = 3"),
    "inherited attribute hidden": S("class B: N = 2\nclass C(B): pass", "C.N", "C.N = 3"),
    "instance attribute": S("class C: N = 2\nc = C()", "c.N", "c.N = 3"),
    "record field": S(RECORD, "r.get()", "r.v = 3"),
    "record method": S(RECORD, "r.get()", "R.get = lambda self: self.v + 1"),
    "base class redefined": S(
        f"{RECORD}class Sub(R): pass\ns = Sub(1)", "2 if isinstance(s, R) else 3", RECORD
    ),
    "list item": S("L = [1, 2]", "L[1]", "L[1] = 3"),
    "last list item": S("L = [1, 2]", "L[-1]", "L.append(3)"),
    "list length": S("L = [1, 2]", "len(L)", "L.append(0)"),
    "dict item": S("D = {'a': 2}", "D['a']", "D['a'] = 3"),
    "built-in shadowed": S("", "abs(-2)", "def abs(x): return 3"),
    "built-in uncovered": S("def abs(x): return 2", "abs(-3)", "del abs"),
    "overload added": S("def h(x): return 2", "h(1)", "prelit.overload(h, int)(lambda x: 3)"),
    "closer overload added": S(
        "def h(x): return 1\nprelit.overload(h, object)(lambda x: 2)",
        "h(1)",
        "prelit.overload(h, int)(lambda x: 3)",
    ),
    "overload for this back-end": S(
        "prelit.overload(np.cbrt, float)(lambda x: 2)",
        "np.cbrt(1.0)",
        "prelit.overload(np.cbrt, object, backend='cpu')(lambda x: 3)",
    ),
    "Val": S("argument = prelit.Val(2)", "argument", "argument = prelit.Val(3)"),
    "function argument": S("argument = lambda: 2", "argument()", "argument = lambda: 3"),
    "captured array's dtype": S("A = np.full(1, 2)", "A[0]", "A = np.full(1, 3, 'f4')"),
    # Data, and changes that the kernel never saw
    "captured array rebound": S("A = np.full(1, 2)", "A[-1]", "A = np.arange(4)", compiles=0),
    "captured array written": S("A = np.full(1, 2)", "A[0]", "A[0] = 3", compiles=0),
    "array in a list": S("L = [np.ones(2)]", "len(L[0])", "L[0] = np.ones(3)", compiles=0),
    "float in a new closure": S(f"{MAKE}h = make(2.0)", "h()", "h = make(3.0)", compiles=0),
    "float in a cell": S(
        f"{MAKE}h = make(2.0)", "h()", "h.__closure__[0].cell_contents = 3.0", compiles=0
    ),
    "helper redefined alike": S(HELPER, "h()", HELPER, after=2, compiles=0),
    "unread list item": S("L = [1, 2]", "L[1]", "L[0] = 3", after=2, compiles=0),
    "unused default": S("def h(a=1): return a", "h(2)", "h.__defaults__ = (3,)", 2, 2, 0),
    "overload for other classes": S(
        "def h(x): return 2", "h(1)", "prelit.overload(h, float)(lambda x: 3)", 2, 2, 0
    ),
    "overload for another back-end": S(
        "def h(x): return 2",
        "h(1)",
        "prelit.overload(h, int, backend='interpreter')(lambda x: 3)",
        after=2,
        compiles=0,
    ),
}
MODULE = """
argument = None
{setup}
@prelit.kernel
def kernel{number}(out, argument):
    out[0] = {expression}
results = []
def launch():
    out, before = np.zeros(1), prelit.stats().compiled
    kernel{number}(out, argument, ndrange=1)
    results.append([out[0], prelit.stats().compiled - before])
if "before" in sys.argv:
    launch()
    launch()
if "after" in sys.argv:
{change}
    launch()
    launch()
"""
MAIN = f"""
modules = [__import__(f"scenario{{n}}") for n in range({len(SCENARIOS)})]
report(results=[module.results for module in modules])
"""


@pytest.fixture(scope="module")
def histories(new_project):
    """Each scenario's [result, compiles] by launch: live, then in three successive processes."""
    live, restarted = new_project(), new_project()
    for project in (live, restarted):
        for number, scenario in enumerate(SCENARIOS.values()):
            fields = scenario._asdict() | {"change": textwrap.indent(scenario.change, "    ")}
            project.write(f"scenario{number}.py", MODULE.format(number=number, **fields))
    runs = [
        live.run(MAIN, "before", "after"),
        restarted.run(MAIN, "before"),
        restarted.run(MAIN, "after"),
        restarted.run(MAIN, "before", "after"),
    ]
    return dict(zip(SCENARIOS, zip(*(run["results"] for run in runs), strict=True), strict=True))


def expected(name):
    *_, before, after, compiles = SCENARIOS[name]
    return [[before, 1], [before, 0], [after, compiles], [after, 0]]


@pytest.mark.parametrize("name", SCENARIOS)
def test_change_takes_effect_on_the_next_launch(histories, name):
    assert histories[name][0] == expected(name)


@pytest.mark.parametrize("name", SCENARIOS)
def test_change_takes_effect_in_a_new_process(histories, name):
    assert histories[name][1] + histories[name][2] == expected(name)


@pytest.mark.parametrize("name", SCENARIOS)
def test_both_variants_stay_in_the_store(histories, name):
    assert histories[name][3] == [[result, 0] for result, _ in expected(name)]


def test_helper_edited_on_disk_never_stands_in_for_the_imported_one(project):
    program = """
    import importlib, pathlib, helpers
    path = pathlib.Path(helpers.__file__)
    @prelit.function
    def f():
        return helpers.h()
    if "edit" in sys.argv:
        path.write_text(path.read_text().replace("return 2", "return 3"))
    try:
        first = f()
    except prelit.CompileError as error:
        first = str(error)
    importlib.reload(helpers)
    report(first=first, reloaded=f())
    """
    project.write("helpers.py", HELPER)
    cold = project.run(program, "edit")
    assert "helpers.py has changed since `h` was imported" in cold["first"]
    assert cold["reloaded"] == 3
    project.write("helpers.py", HELPER)
    assert project.run(program)["first"] == 2
    warm = project.run(program, "edit")
    assert (warm["first"], warm["reloaded"], warm["compiled"]) == (2, 3, 0)


@pytest.mark.parametrize("name", ["scale", "get"])
def test_instance_attribute_that_hides_its_classes_is_used_or_refused(name):
    @dataclass
    class Record:
        value: int
        scale = 2

        def get(self):
            return 1

    @prelit.function
    def read(record):
        return record.scale * record.get()

    record = Record(0)
    assert read(record) == 2
    setattr(record, name, 5 if name == "scale" else lambda: 5)
    try:
        result = read(record)
    except (TypeError, prelit.CompileError) as error:
        assert name in str(error)
    else:
        assert result == read.function(record)


def test_private_name_in_a_method_is_mangled_as_in_python():
    @dataclass
    class Record:
        value: int

        def __twice(self):
            return 2 * self.value

        def get(self):
            return self.__twice()

    assert prelit.function(lambda record: record.get())(Record(2)) == 4
