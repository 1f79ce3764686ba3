"""Turn generated text into functions whose source the back-ends can read."""

import itertools
import linecache
import math
import operator

import numpy as np

import prelit

_serial_numbers = itertools.count()


def define(text, **names):
    """Run `text` beside `math`, `operator`, `np` and prelit's names, and return its namespace."""
    filename = f"<generated-{next(_serial_numbers)}>"
    # Without a modification time, linecache never drops the entry as stale.
    linecache.cache[filename] = (len(text), None, text.splitlines(keepends=True), filename)
    namespace = {name: getattr(prelit, name) for name in prelit.__all__}
    namespace |= {"__name__": "generated", "math": math, "operator": operator, "np": np, **names}
    exec(compile(text, filename, "exec"), namespace)
    return namespace


def indent(lines):
    return [f"    {line}" for line in lines]


def numbered(text):
    return "\n".join(f"{number:3} {line}" for number, line in enumerate(text.splitlines(), 1))
