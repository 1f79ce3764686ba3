"""A digest follows what code does, and nothing else."""

import marshal

import pytest

from prelit_cache.digest import code_digest, digest, encode, encode_compactly


def digest_of(text, filename="first.py"):
    namespace = {}
    exec(compile(text, filename, "exec"), namespace)
    return code_digest(namespace["f"].__code__)


def test_values_that_compare_equal_differ_by_type_and_bits():
    values = [0, False, 0.0, -0.0, 0j, "", b"", (), None, ("a", "b"), ("ab",), (("a",), "b")]
    assert len(set(map(digest, values))) == len(values)


def test_sharing_and_interning_do_not_count():
    shared = "some text"
    assert digest((shared, shared)) == digest((shared, " ".join(["some", "text"])))


def test_hash_seed_does_not_count(python):
    program = (
        "from prelit_cache.digest import code_digest\n"
        "f = lambda x: x in {'alpha', 'beta', 'gamma', 'delta', ('epsilon', 1)}\n"
        "print(code_digest(f.__code__), *f.__code__.co_consts)"
    )
    outputs = {python("-c", program, PYTHONHASHSEED=seed) for seed in "123"}
    assert len(outputs) > 1, "the seeds were meant to reorder the set"
    assert len({output.split()[0] for output in outputs}) == 1


def test_file_lines_comments_and_docstring_do_not_count():
    first = "def f(x):\n    'One.'\n    return (lambda: x + 1)()"
    second = "\n\ndef f(x):\n    'Two.'\n\n    # why\n    return (lambda: x  +  1)()"
    assert digest_of(first) == digest_of(second, "second.py")


@pytest.mark.parametrize(
    ("template", "first", "second"),
    [
        ("def f(x): return x {} 2", "+", "-"),
        ("def f(x): return x + {}", "1", "1.0"),
        ("def f(x): return x + {}", "1", "True"),
        ("def f(x): return x * {}", "0.0", "-0.0"),
        ("def f(x): return x in {{1, {}}}", "2", "3"),
        ("def f(x): return x[1:{}]", "2", "3"),
        ("def f(x): return {}(x)", "g", "h"),
        ("def f(x): return x.{}", "real", "imag"),
        ("def f(x): return lambda: x + {}", "1", "2"),
        ("def f({}): return 1", "x, y", "y, x"),
        ("def f({}): return 1", "x", "*, x"),
        ("def f({}): return 1", "x", "x, /"),
        ("def f({}): return 1", "*x", "**x"),
        ("def f():\n '{0}'\n return '{0}'", "one", "two"),
        ("f = lambda: '{}'", "one", "two"),
    ],
)
def test_change_of_behaviour_changes_the_digest(template, first, second):
    assert digest_of(template.format(first)) != digest_of(template.format(second))


def test_compact_encoding_shares_what_is_equal_however_it_was_made():
    word, alike = "some word", (1, True, 1.0, 0.0, -0.0, b"a", "a", [1], [1])
    shared = (pair := (word, 1000), pair, alike)
    apart = marshal.loads(encode(shared))
    assert apart[0] is not apart[1]
    assert encode_compactly(apart) == encode_compactly(shared)
    first, second, rest = read = marshal.loads(encode_compactly(apart))
    assert (encode(read), first is second, rest[-1] is rest[-2]) == (encode(shared), True, False)
