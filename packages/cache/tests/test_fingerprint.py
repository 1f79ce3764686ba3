"""A fingerprint names a syntax tree, on every Python, and is found again without the source."""

import ast
import os
import weakref

import pytest

from prelit_cache.digest import code_digest
from prelit_cache.keys import alias, fingerprint, learn
from prelit_cache.keys.syntax import serialise

WIDE_SYNTAX = '''
def f(a, /, b: int = 2, *rest, c=3.0) -> None:
    """Uses what Pythons parse differently."""
    total: float = -0.0
    def inner(x, y=1j, *, z=None):
        return (lambda q: q + x)(y)
    for k, (p, *q) in enumerate(a[1:, ..., ::2]):
        if not 0 < k <= b and (n := p.real) is not None:
            total += sum(v**2 for v in q if v) if c else inner(n, z=u"text")
        else:
            continue
    while total:
        del total
    print(f"{a!r:>8} and {b:.3f}{c}" "tail", f"{b=}", f"", f"{a:{b}}", sep="")
    assert a, f"bad {a}"
    raise ValueError("no")
'''


def fingerprint_of(text):
    return serialise(ast.parse(text).body[0])[0]


def test_fingerprint_and_places_are_the_same_on_every_python():
    name, nodes = serialise(ast.parse(WIDE_SYNTAX).body[0])
    assert (name, len(nodes)) == ("3954f60ca6eddd8664c7bc1b5962ffb3", 128)


@pytest.mark.parametrize(
    "text",
    [
        "def f(x, y=1):\n    'Docstring.'\n    # why\n    return (\n x + y\n)",
        "def f(x: int, y: float = 1) -> float: return x + y",
        "@decorated\ndef f(x, y=2): return x + y",
    ],
    ids=["layout", "annotations", "decorator and default"],
)
def test_what_does_not_run_in_the_body_does_not_count(text):
    assert fingerprint_of(text) == fingerprint_of("def f(x, y=1): return x + y")


def test_bodies_that_differ_have_different_fingerprints():
    bodies = [
        *(f"return {x}" for x in ("1", "1.0", "True", "'1'", "x", "'x'", "(x,)", "[x]", "None")),
        *(f"return x[{x}]" for x in ("1:", ":1", "::1")),
        *(f"return f'{{x{x}}}'" for x in ("", "!r", ":3")),
        *(f"return lambda y={x}: y" for x in (1, 2)),
        "if x:\n  g()\n  h()",
        "if x:\n  g()\n h()",
        "if x:\n  g()\n else:\n  h()",
    ]
    assert len({fingerprint_of(f"def f(x):\n {body}") for body in bodies}) == len(bodies)


def test_live_function_has_the_fingerprint_of_its_text(module_of):
    assert fingerprint(module_of(WIDE_SYNTAX).f) == fingerprint_of(WIDE_SYNTAX)


def test_second_process_finds_the_alias_and_reads_no_source(python, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "def f(x): return x + 1\n"
        "import sys\n"
        "from prelit_cache.keys import fingerprint\n"
        "print(fingerprint(f), 'prelit_cache.keys.source' in sys.modules)"
    )
    expected = fingerprint_of(script.read_text())
    assert [python(script), python(script)] == [f"{expected} True", f"{expected} False"]


def test_functions_without_source_are_told_apart_by_their_code():
    first, again, other = (eval(f"lambda x: x + {n}") for n in (1, 1, 2))
    assert fingerprint(first) == fingerprint(again) != fingerprint(other)


def test_function_never_gets_the_fingerprint_of_its_edited_file(module_of):
    old = module_of("def f(x): return x + 1", "edited").f
    new = module_of("def f(x): return x + 2", "edited").f
    assert fingerprint(old) != fingerprint(new) == fingerprint_of("def f(x): return x + 2")


def test_learnt_alias_stands_in_for_missing_source(no_kept_texts):
    function = eval("lambda x: x + 1")
    name, _ = alias(function)
    learn([(name, "carried by an entry")])
    assert fingerprint(function) == "carried by an entry"
    assert not os.path.exists(os.environ["PRELIT_CACHE_DIR"])


def test_living_code_is_digested_once_and_is_not_kept_alive(module_of, monkeypatch):
    module = module_of("def first(): return 1\ndef second(): return 2")
    digested = []
    monkeypatch.setattr(
        "prelit_cache.keys.code_digest",
        lambda code: digested.append(code.co_name) or code_digest(code),
    )
    assert len({fingerprint(each) for each in (module.first, module.second) * 3}) == 2
    assert digested == ["first", "second"]
    code = weakref.ref(module.first.__code__)
    del module.first
    assert code() is None


def test_code_in_the_place_of_dead_code_has_its_own_fingerprint(module_of):
    found = {
        fingerprint(module_of(f"def f(): return {number}").__dict__.pop("f"))
        for number in range(50)
    }
    assert len(found) == 50
