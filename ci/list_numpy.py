"""Write the manual's list of NumPy's functions, from the compiler's own tables.

usage: python ci/list_numpy.py

Run it with the checkout installed as editable. A test fails while the list is out of date.
"""

from importlib import import_module
from pathlib import Path

import numpy as np

from prelit_compiler.library.catalogue import NEW_ARRAYS
from prelit_compiler.library.numpy.families import FAMILIES
from prelit_compiler.library.random import numpy_draws, python_draws
from prelit_compiler.library.scalars import times
from prelit_compiler.library.scalars.arithmetic import RULES
from prelit_compiler.library.scalars.comparisons import COMPARISONS

PAGE = Path(__file__).resolve().parents[1] / "docs/numpy-functions.md"
INTRODUCTION = """\
# NumPy's functions

[Compiled code](arrays.md) can call these. A name that starts with a dot is a method or an
attribute of arrays. Any other function is a `CompileError` that names it, and so is a
keyword that one of these lacks. `ci/list_numpy.py` writes this page from the compiler's tables.

| Family | Functions |
|---|---|
"""


def rows():
    compares = [ufunc.__name__ for _, ufunc, *_ in COMPARISONS]
    complexes = [name for name, rules in RULES.items() if "c" in "".join(rules)]
    yield "Ufuncs on real and complex numbers", sorted([*complexes, *compares])
    yield "Ufuncs on real numbers", sorted(RULES.keys() - complexes)
    yield "Ufuncs on dates and durations", sorted(times.RULES)
    yield "Bytes", [".tobytes"]
    made = [each.__name__ for each in NEW_ARRAYS if each is not np.ndarray.copy]
    yield "New arrays", [*sorted(made), ".copy"]
    for family in sorted(FAMILIES):
        summary = import_module(f"prelit_compiler.library.numpy.{family}").__doc__.splitlines()[0]
        yield summary.removesuffix("."), FAMILIES[family].split()
    yield "Methods of `np.random.Generator`", sorted(numpy_draws.GENERATOR)
    yield "Functions of `np.random`", sorted(numpy_draws.GLOBAL_FUNCTIONS)
    yield "Functions of Python's `random`", sorted(python_draws.PARAMETERS)


def page():
    lines = (f"| {title} | {', '.join(f'`{x}`' for x in names)} |\n" for title, names in rows())
    return INTRODUCTION + "".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page())
