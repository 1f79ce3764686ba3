"""Source is used only if it compiles to the live function."""

import ast
import linecache
import os
import pathlib
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from prelit_cache.keys.source import SourceUnavailable, find_definition


def last_statement(function):
    return ast.unparse(find_definition(function).node.body[-1])


def test_nested_functions_methods_and_namesakes_are_each_found(module_of):
    module = module_of("""
        from __future__ import annotations
        import math
        def f(x): return math.sin(x)
        first = f
        @(lambda function: function)
        def f(x): return math.cos(x)
        def make(a):
            def f(x: Unknown): return a * x
            return f
        class Holder:
            def f(self): return self.__hidden
    """)
    functions = module.first, module.f, module.make(2), module.Holder.f
    assert [last_statement(f).removeprefix("return ") for f in functions] == [
        "math.sin(x)",
        "math.cos(x)",
        "a * x",
        "self.__hidden",
    ]


def test_call_on_a_module_imported_under_a_condition_is_found(module_of):
    module = module_of("if True:\n    import math\ndef f(x): return math.sin(x)")
    assert last_statement(module.f) == "return math.sin(x)"


def test_lambdas_on_one_line_are_told_apart(module_of):
    module = module_of("a, b, c = lambda x: x + 1, lambda x: x + 2, lambda x: lambda y: x * y")
    nodes = [find_definition(f).node for f in (module.a, module.b, module.c, module.c(1))]
    assert [ast.unparse(node.body) for node in nodes] == [
        "x + 1",
        "x + 2",
        "lambda y: x * y",
        "x * y",
    ]
    assert {node.lineno for node in nodes} == {1}


def test_threads_do_not_confuse_the_lambdas_of_one_line(module_of):
    module = module_of("all = " + ", ".join(f"lambda: {n}" for n in range(8)))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(8) as pool:
            found = list(pool.map(find_definition, module.all * 20))
    finally:
        sys.setswitchinterval(interval)
    assert [each.node.body.value for each in found] == [*range(8)] * 20


@pytest.mark.parametrize("edited", ["def f(x): return x + 2", "def g(x): return x + 1", "def f("])
def test_file_edited_after_import_is_refused(module_of, no_kept_texts, edited):
    module = module_of("def f(x): return x + 1")
    pathlib.Path(module.__file__).write_text(edited)
    with pytest.raises(SourceUnavailable, match=r"module0\.py has changed since `f`.*reload"):
        find_definition(module.f)


def test_function_that_only_moved_is_found_at_its_new_line(module_of):
    module = module_of("def f(x): return x + 1")
    pathlib.Path(module.__file__).write_text("def f(x): return 0\n\n\ndef f(x): return x + 1")
    assert find_definition(module.f).node.lineno == 4


def test_reloaded_module_is_read_again(module_of):
    assert last_statement(module_of("def f(): return 1", "reloaded").f) == "return 1"
    assert last_statement(module_of("def f(): return 2", "reloaded").f) == "return 2"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff# mark\ndef f(): return 'é'".encode(),
        "# coding: latin-1\ndef f(): return 'é'".encode("latin-1"),
        "# windows\r\ndef f(): return 'é'\r\n".encode(),
        "# form \f feed\ndef f(): return 'é'".encode(),
    ],
    ids=["byte order mark", "latin-1", "CRLF", "form feed"],
)
def test_lines_are_pythons_own_in_any_encoding(module_of, text):
    definition = find_definition(module_of(text).f)
    assert definition.lines[definition.node.lineno - 1] == "def f(): return 'é'"


def test_asserts_that_pytest_rewrote_are_found_as_written():
    def checked(x):
        assert x > 0, "must be positive"

    assert "@pytest_ar" in checked.__code__.co_names
    assert last_statement(checked) == "assert x > 0, 'must be positive'"


@pytest.mark.parametrize("arguments", [["-c", "{}"], ["-B", "-c", "{}", "-c", "x"], ["-c{}"]])
def test_command_line_program_is_its_own_source(python, arguments):
    program = (
        "import ast, prelit_cache.keys.source as source\n"
        "def f(x): return x * 3\n"
        "print(ast.unparse(source.find_definition(f).node.body[0]))"
    )
    assert python(*(each.format(program) for each in arguments)) == "return x * 3"


def test_notebook_cell_compiled_statement_by_statement_is_found(monkeypatch):
    text, name, namespace = "import math\ndef f(x): return math.sin(x)\n", "<cell-1>", {}
    monkeypatch.setitem(linecache.cache, name, (len(text), None, text.splitlines(True), name))
    for statement in ast.parse(text).body:
        exec(compile(ast.Module([statement], []), name, "exec"), namespace)
    assert last_statement(namespace["f"]) == "return math.sin(x)"


def test_function_without_text_is_refused_with_the_cure(module_of, no_kept_texts):
    module = module_of("def f(): return 1")
    os.unlink(module.__file__)
    for function in (module.f, eval("lambda: 1")):
        with pytest.raises(SourceUnavailable, match=r"is not available; define it in a file"):
            find_definition(function)
