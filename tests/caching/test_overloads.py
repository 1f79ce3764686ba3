"""A method invalidates exactly the specialisations whose answer it changes, whenever it arrives."""

import pytest

import prelit
from prelit_test_support.scratch_projects import Project, compiled, free, loaded, recompiled

ALL = "[launch(main.product, 5), launch(main.product, 5.0), launch(main.total, 5)]"
PLAIN = [15, 15, 8]


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    project.write(
        main="""
        def triple(x):
            return x * 3

        @prelit.kernel
        def product(out, x):
            out[0] = triple(x)

        @prelit.kernel
        def total(out, x):
            out[0] = x + sum(k for k in range(3))
        """,
        unrelated="""
        from typing import NamedTuple

        class Dual(NamedTuple):
            value: float
            slope: float
        class Lazy: pass
        class StaticInt(int): pass

        @prelit.overload(operator.mul, Dual, object)
        def scale(a, b):
            return Dual(a.value * b, a.slope * b)
        prelit.overload(operator.mul, object, Dual)(lambda a, b: b * a)
        prelit.overload(operator.mul, np.float32, np.float32)(lambda a, b: a)
        prelit.overload(operator.mul, object, object, object)(lambda a, b, c: a)
        prelit.overload(operator.mul, object, object, backend="cuda")(lambda a, b: a)
        prelit.overload(operator.setitem, Lazy, object, object)(lambda a, i, x: None)
        prelit.overload(sum, Lazy)(lambda a: 0)
        prelit.overload(range, StaticInt)(lambda n: ())
        """,
        pirate="""
        @prelit.overload(operator.mul, float, int)
        def times(a, b):
            return a - b
        """,
    )
    return project


def test_methods_for_other_types_invalidate_nothing_in_any_position(project):
    assert project.run(f"import main; {ALL}") == compiled(PLAIN, 3)
    for imports in ("unrelated, prelit, main", "prelit, unrelated, main", "main, unrelated"):
        assert project.run(f"import {imports}; {ALL}") == loaded(PLAIN, 3)
    with project.start() as process:
        assert process(f"import main; {ALL}") == loaded(PLAIN, 3)
        assert process(f"import unrelated; {ALL}") == free(PLAIN)
        assert process("'llvmlite' in sys.modules") == free(False)


def test_code_compiled_beside_other_methods_serves_without_them(project):
    assert project.run(f"import unrelated, main; {ALL}") == compiled(PLAIN, 3)
    assert project.run(f"import main; {ALL}") == loaded(PLAIN, 3)


def test_method_invalidates_only_what_reaches_it(project):
    with project.start() as process:
        assert process(f"import main; {ALL}") == compiled(PLAIN, 3)
        assert process(f"import pirate; {ALL}") == recompiled([15, 2, 8])
        assert "added by pirate" in process("repr(main.prelit.events()[-1])").value
    assert project.run(f"import main; {ALL}") == loaded(PLAIN, 3)
    assert project.run(f"import pirate, unrelated, main; {ALL}") == loaded([15, 2, 8], 3)
    project.edit("pirate", "a - b", "a / 2")
    assert project.run(f"import main, pirate; {ALL}") == ([15, 2.5, 8], 1, 2, 1)


def test_registering_loads_no_compiler(project):
    modules = project.run("import unrelated, pirate; list(sys.modules)").value
    assert "prelit.overloads" in modules
    heavy = ("llvmlite", "prelit_llvm", "prelit_compiler.frontend", "prelit_compiler.library")
    assert [name for name in modules if name.startswith(heavy)] == []


def test_method_that_loses_invalidates_nothing(project):
    project.write(vague="prelit.overload(operator.mul, np.floating, object)(lambda a, b: 0)")
    launch = "launch(main.product, 5.0)"
    with project.start() as process:
        assert process(f"import main, pirate; {launch}") == compiled(2)
        assert process(f"import vague; {launch}") == free(2)
    assert project.run(f"import vague, pirate, main; {launch}") == loaded(2)
    assert project.run(f"import vague, main; {launch}") == recompiled(0)


def test_tie_names_both_methods_and_spares_what_does_not_reach_it(project):
    project.write(
        left="@prelit.overload(operator.mul, float, object)\ndef first(a, b):\n    return 1",
        right="@prelit.overload(operator.mul, np.floating, int)\ndef second(a, b):\n    return 2",
    )
    launch = "launch(main.product, 5.0)"
    with project.start() as process:
        assert process(f"import main, left; {ALL}") == compiled([15, 1, 8], 3)
        error = process(f"import right; {launch}").value
        assert error.startswith("CompileError")
        assert "left.first(float, object) and right.second(floating, int)" in error
        assert process("launch(main.product, 5)") == free(15)
        assert process(f"import pirate; {launch}") == recompiled(2)
    assert project.run(f"import right, left, main; {launch}").value == error


def test_same_classes_from_two_modules_tie_in_either_order(project):
    project.write(rival="prelit.overload(operator.mul, float, int)(lambda a, b: 0)")
    first, second = (
        project.run(f"import main, {imports}; launch(main.product, 5.0)").value
        for imports in ("pirate, rival", "rival, pirate")
    )
    assert first == second
    assert "pirate.times(float, int) and rival.<lambda>(float, int)" in first


def test_method_for_one_back_end_comes_first_there_and_nowhere_else(project):
    method = "prelit.overload(operator.mul, np.floating, object, backend={!r})(lambda a, b: {})"
    project.write(for_cpu=method.format("cpu", 1), for_interpreter=method.format("interpreter", 7))
    both = "[launch(main.product, 5.0, backend=name) for name in ('cpu', 'interpreter')]"
    with project.start() as process:
        assert process(f"import main, pirate; {both}") == compiled([2, 2])
        assert process(f"import for_interpreter; {both}") == free([2, 7])
        assert process(f"import for_cpu; {both}") == recompiled([1, 7])
    assert project.run(f"import for_cpu, main; {both}") == loaded([1, 15])


def test_built_in_reductions_see_no_methods_but_their_generators_do(project):
    project.write(
        folds="""
        import math

        @prelit.kernel
        def built_in(out, x):
            out[0] = sum((x, x)) + math.prod(x for _ in range(2)) + min((x, 9.0)) + max((x, 1.0))

        @prelit.kernel
        def generator(out, x):
            out[0] = sum(x * x for _ in range(2))
        """,
        meddler="""
        for function in (operator.mul, min, max):
            prelit.overload(function, float, float)(lambda a, b: 100.0)
        prelit.overload(operator.add, int, float)(lambda a, b: 100.0)
        """,
    )
    kernels, backends = "(built_in, generator)", "('cpu', 'interpreter')"
    both = f"[launch(k, 5.0, backend=name) for k in {kernels} for name in {backends}]"
    with project.start() as process:
        assert process(f"from folds import *; {both}") == compiled([45, 45, 50, 50], 2)
        assert process(f"import meddler; {both}") == recompiled([45, 45, 200, 200])


def test_what_a_method_uses_takes_effect(project):
    project.edit("pirate", "a - b", "a - OFFSET\nOFFSET = 1")
    with project.start() as process:
        assert process(f"import main, pirate; {ALL}") == compiled([15, 4, 8], 3)
        assert process(f"pirate.OFFSET = 2; {ALL}") == recompiled([15, 3, 8])


def test_reloading_replaces_a_method(project):
    with project.start() as process:
        assert process(f"import main, pirate; {ALL}") == compiled([15, 2, 8], 3)
        assert process(f"reload(pirate); {ALL}") == free([15, 2, 8])
        project.edit("pirate", "a - b", "a + b")
        project.edit("pirate", "def times", "def renamed")
        assert process(f"reload(pirate); {ALL}") == recompiled([15, 8, 8])


@pytest.mark.parametrize(
    "new", ["", "@prelit.overload(operator.mul, complex, int)"], ids=["last", "one_of_some"]
)
def test_reloading_removes_a_method(project, new):
    with project.start() as process:
        assert process(f"import main; {ALL}") == compiled(PLAIN, 3)
        assert process(f"import pirate; {ALL}") == recompiled([15, 2, 8])
        project.edit("pirate", "@prelit.overload(operator.mul, float, int)", new)
        assert process(f"reload(pirate); {ALL}") == free(PLAIN)


SHAPES = """
from dataclasses import dataclass

class Round: pass
class Flat: pass
@dataclass
class Disc(Round, Flat):
    radius: int

def kind(shape):
    return 0
prelit.overload(kind, Round)(lambda shape: 1)
prelit.overload(kind, Flat)(lambda shape: 2)

@prelit.kernel
def classify(out):
    out[0] = kind(Disc(1))
"""


def test_method_follows_the_bases_of_a_record(project):
    project.write(shapes=SHAPES)
    launch = "launch(shapes.classify)"
    with project.start() as process:
        assert process(f"import shapes; {launch}") == compiled(1)
        assert process(f"reload(shapes); {launch}") == free(1)
    project.edit("shapes", "(Round, Flat)", "(Flat, Round)")
    assert project.run(f"import shapes; {launch}") == recompiled(2)


def test_method_follows_bases_that_are_assigned_later(project):
    project.write(shapes=SHAPES)
    with project.start() as process:
        assert process("from shapes import *; launch(classify)") == compiled(1)
        assert process("Disc.__bases__ = Flat, Round; launch(classify)") == recompiled(2)


def test_foreign_functions_of_one_class_are_told_apart(project):
    project.write(
        foreign="""
        first, second = np.frompyfunc(abs, 1, 1), np.frompyfunc(abs, 1, 1)
        prelit.overload(first, int)(lambda x: 1)
        prelit.overload(second, int)(lambda x: 2)
        chosen = first

        @prelit.kernel
        def call(out):
            out[0] = chosen(0)
        """
    )
    assert project.run("import foreign as f; launch(f.call)") == compiled(1)
    assert project.run("import foreign as f; f.chosen = f.second; launch(f.call)") == recompiled(2)


ARGUMENTS = ["out", "out[0]", "(1, 2)", "None", "'a'", "abs", "np.add", "np.float32", "math"]
ARGUMENTS += [
    "range(2)",
    "lambda: 0",
    "Mode.A",
    "out.dtype",
    "Mode",
    "np.sum",
    "prelit.unroll((1, 2))",
]


def test_method_for_any_object_is_found_for_every_kind_of_argument(project):
    text = "import enum\nMode = enum.Enum('Mode', 'A')\ndef probe(x):\n    return 0\n"
    for number, argument in enumerate(ARGUMENTS):
        text += f"@prelit.kernel\ndef k{number}(out):\n    out[0] = probe({argument})\n"
    project.write(
        kinds=text, method="import kinds\nprelit.overload(kinds.probe, object)(lambda x: 1)"
    )
    with project.start() as process:
        process.do("import kinds, method")
        found = {each: process(f"launch(kinds.k{n})") for n, each in enumerate(ARGUMENTS)}
    assert found == dict.fromkeys(ARGUMENTS, compiled(1))


def test_method_for_any_object_is_found_for_a_generator_expression(project):
    project.write(
        total="@prelit.kernel\ndef k(out):\n    out[0] = sum(x for x in range(4))\n",
        method="prelit.overload(sum, object)(lambda x: 1)",
    )
    assert project.run("import total, method; launch(total.k)") == compiled(1)


def test_importing_a_dropped_module_anew_retires_its_methods(project):
    with project.start() as process:
        assert process(f"import main, pirate; {ALL}") == compiled([15, 2, 8], 3)
        assert process(f"old = sys.modules.pop('pirate'); {ALL}") == free([15, 2, 8])
        project.write(pirate="")
        assert process(f"import pirate; {ALL}") == recompiled(PLAIN)
        assert process(f"sys.modules['pirate'] = old; {ALL}") == free([15, 2, 8])


@pytest.mark.parametrize("dropped", ["'base', 'extra'", "'whole',"])
def test_old_kernel_keeps_the_methods_of_the_modules_that_were_dropped_with_it(project, dropped):
    base = "def f(x): return 1\nk = prelit.function(lambda: f(0))\n"
    method = "prelit.overload(f, int)(lambda x: 2)"
    project.write(base=base, extra=f"from base import f, k\n{method}", whole=base + method)
    with project.start() as process:
        process.do(f"from importlib import import_module; names = {dropped}")
        assert process("old = import_module(names[-1]).k; old()").value == 2
        process.do("for name in names: del sys.modules[name]")
        assert process("new = import_module(names[-1]).k; [old(), new(), new is old]").value == [
            2,
            2,
            False,
        ]


@pytest.mark.parametrize(
    ("name", "cure"),
    [
        ("CPU", "did you mean 'cpu'"),
        ("cpu:x86-64-v3", "did you mean 'cpu'"),
        ("cuda:0", "did you mean 'cuda'"),
        ("open_cl", "did you mean 'opencl'"),
        ("gpu", "choose from .*'cuda'"),
        ("", "choose from .*'metal'"),
    ],
)
def test_unknown_backend_is_refused_with_the_nearest_name(name, cure):
    with pytest.raises(ValueError, match=f"there is no back-end '{name}'; {cure}"):
        prelit.overload(abs, int, backend=name)


def test_backend_of_another_package_may_have_overloads(project):
    project.write_bytes("far-1.dist-info/METADATA", b"Name: far\nVersion: 1\n")
    project.write_bytes("far-1.dist-info/entry_points.txt", b"[prelit.backends]\nfar = far:Far\n")
    with project.start() as process:
        process.do("import prelit; prelit.overload(abs, int, backend='far')")
        process.do("class Near(prelit.Backend): name = 'near'")
        process.do("prelit.overload(abs, int, backend='near')")
        assert "did you mean 'far'" in process("prelit.overload(abs, int, backend='Far')").value
