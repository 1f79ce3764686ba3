"""Random NumPy programs, whose views overlap and whose sizes are known only at run time.

Each statement is tried in NumPy as it is drawn, and dropped if that raises. So a program is valid
for the sizes `TRIAL`, and may well raise for others.

Floats are small multiples of a power of two, and nothing divides them but by another power. So
their sums are exact in any order, and results can be compared without a tolerance.
"""

import random
import warnings

import numpy as np

from prelit_test_support.as_numpy import LAYOUTS, sample
from prelit_test_support.kernel_text import define

TRIAL = 3, 3
#: The extents of the arguments' axes. The last is long enough for a loop in lanes.
SIZES = TRIAL, (1, 1), (0, 0), (3, 1), (1, 3), (2, 0), (19, 19)
_DTYPES = "? i1 u1 i2 i4 u4 i8 i8 f4 f8 f8 c16".split()
_RANKS = {"a": 1, "b": 1, "c": 2, "d": 2, "e": 3}
_SCALARS = "1", "2", "-1", "0.5", "True", "n", "x", "np.int8(3)", "np.float32(2)", "np.int64(n)"
_SLICES = ":", ":", "::-1", "::-1", "1:", ":-1", "::2", "::-2", ":1", "n:", "n::-1", "-n:"
_VIEWS = (
    *("{}.T", "{}.T", "{}[None]", "{}[..., None]", "{}[..., ::-1]", "np.flip({})"),
    *("{}.swapaxes(0, -1)", "np.moveaxis({}, 0, -1)"),
)
_BINARY = (
    *(f"({{}} {symbol} {{}})" for symbol in "+ + + - - * * & | ^ < >= == !=".split()),
    *("np.maximum({}, {})", "np.minimum({}, {})", "np.logical_xor({}, {})"),
)
_UNARY = (
    *("(-{})", "(~{})", "(+{})", "abs({}.real)", "({} // 2)", "({} % 3)", "({} / 2)", "({} ** 2)"),
    *("({} >> 1)", "{}.clip(0, 3)", "{}.copy()", "{}.reshape(-1)", "{}.ravel()", "{}.flatten()"),
    *("{}.reshape(n, -1)", "np.roll({}, n)", "np.sort({}.real)", "np.diff({})", "np.tile({}, 2)"),
)
_REDUCTIONS = "sum", "sum", "max", "min", "any", "all", "argmax", "cumsum"
_JOINS = "np.concatenate(({}, {}))", "np.concatenate(({}, {}), axis=-1)", "np.stack(({}, {}), 1)"
_UPDATES = "+=", "+=", "-=", "*=", "|=", "^="
_LARGEST = 200  # beyond it, a float32's products and their sums might round
_HELPERS = """\
def flipped(array):
    array[...] = array[::-1]
    return array

def zeroed(array):
    array[:1] = 0
    return 1
"""


def helpers():
    namespace = define(_HELPERS)
    return {name: namespace[name] for name in ("flipped", "zeroed")}


class ArrayProgram:
    """`text` is a function's body, whose last line is its result."""

    def __init__(self, seed, statements=4):
        self._random, self.numbers = random.Random(seed), {"n": 1, "x": 1.5}
        self._dtypes = {name: self._pick(_DTYPES) for name in _RANKS}
        self._layouts = {name: self._pick(LAYOUTS) for name in _RANKS}
        self._names, self._lines, self._helpers = list(_RANKS), [], helpers()
        while len(self._lines) < statements:
            self._try(self._statement())
        named = self._names[len(_RANKS) :]
        self.text = "\n".join([*self._lines, f"({', '.join([*named, 'n'])},)"])

    def arrays(self, sizes):
        rows, columns = sizes
        shapes = {"a": columns, "b": rows, "c": sizes, "d": sizes[::-1], "e": (rows, 1, columns)}
        arrays = {}
        for seed, (name, shape) in enumerate(shapes.items()):
            array = sample(shape, self._dtypes[name], self._layouts[name], seed)
            if array.dtype.kind in "fc":
                array[...] = array.round()
            arrays[name] = array
        return arrays | {"k": np.array([0, -1, 0])[:columns]}

    def _try(self, line):
        namespace = {"np": np, **self._helpers, **self.arrays(TRIAL), **self.numbers}
        try:
            # NumPy only warns of a complex number in a real element, which prelit refuses.
            with np.errstate(all="raise"), warnings.catch_warnings(action="error"):
                exec("\n".join([*self._lines, line]), namespace)
        except (ArithmeticError, AttributeError, IndexError, TypeError, ValueError, Warning):
            return
        name = self._new_name()
        names = [*self._names, name] if name in namespace else self._names
        if all(_is_exact_array(namespace[each]) for each in names):
            self._lines.append(line)
            self._names = names

    def _pick(self, options):
        return self._random.choice(options)

    def _new_name(self):
        return f"v{len(self._names)}"

    def _statement(self):
        name = self._pick(self._names)
        target = self._view(name)
        # The target's own array on the right makes the sides overlap.
        value = self._expression(self._pick([0, 1, 1, 2]), name)
        ufunc = self._pick(["add", "subtract", "maximum"])
        return self._pick(
            [
                f"{self._new_name()} = {self._expression(2, name)}",
                f"{self._new_name()} = {self._expression(3, name)}",
                f"{self._new_name()} = {target}",
                f"{target}[...] = {value}",
                f"{name}[{self._subscript()}] = {value}",
                f"{name} {self._pick(_UPDATES)} {value}",
                f"{target}[{self._subscript()}] {self._pick(_UPDATES)} {value}",
                f"{target}[{self._selection(name)}] = {value}",
                f"{name}[{self._selection(name)}] {self._pick(_UPDATES)} {value}",
                f"np.{ufunc}({self._view(name)}, {value}, out={target})",
            ]
        )

    def _subscript(self):
        items = [self._pick([*_SLICES, "0", "-1", "None"]) for _ in range(self._pick([1, 1, 2]))]
        return ", ".join(items)

    def _selection(self, name):
        mask = f"np.atleast_1d({self._view(name)}).real > {self._pick(['0', 'n', 'x'])}"
        return self._pick(
            [mask, mask, "k", "..., k", "k, k", "k[:, None], k", "[0, -1]", "k, ::-1"]
        )

    def _view(self, name):
        for step in range(self._pick([0, 1, 1, 2])):
            # NumPy's numbers take some subscripts too, which prelit refuses.
            name = f"np.asarray({name})" if step else name
            name = self._pick([f"{name}[{self._subscript()}]", self._pick(_VIEWS).format(name)])
        return name

    def _expression(self, depth, favourite):
        name = self._pick([favourite, self._pick(self._names)])
        if not depth:
            return self._view(name)

        def array():
            return self._expression(self._random.randrange(depth), favourite)

        def operand():
            return self._pick(_SCALARS) if self._random.random() < 0.3 else array()

        def binary():
            return self._pick(_BINARY).format(*self._random.sample([array(), operand()], 2))

        def reduction():
            options = self._pick(["", "axis=0", "axis=-1", "axis=n", "axis=0, keepdims=True"])
            name = self._pick(_REDUCTIONS)
            source = f"np.atleast_1d({array()})" if name in ("argmax", "cumsum") else array()
            return f"{source}.{name}({options})"

        return self._pick(
            [
                *[binary] * 5,
                reduction,
                reduction,
                lambda: self._pick(_UNARY).format(array()),
                lambda: self._pick(_UNARY).format(array()),
                lambda: self._pick(_JOINS).format(array(), array()),
                lambda: f"np.where({array()}.real > 0, {operand()}, {operand()})",
                lambda: f"{array()}.astype(np.{self._pick(['int16', 'int64', 'float64'])})",
                lambda: f"{array()}[{self._selection(name)}]",
                lambda: f"({binary()} + {self._pick(['flipped', 'zeroed'])}({self._view(name)}))",
            ]
        )()


def _is_exact_array(value):
    if not isinstance(value, np.ndarray):
        return False
    return value.dtype.kind not in "fc" or bool(np.all(np.abs(value) <= _LARGEST))
