"""Random kernels whose loops walk along rows and update local memory.

Each item writes only its own row of an array, and updates of shared memory commute, so none races.
"""

import itertools
import math
import random

import numpy as np

import prelit
from prelit_test_support.kernel_text import define, indent, numbered

_DTYPES = ["f4", "f4", "f4", "f8", "f8", "i4", "i8", "u4", "i2"]
_SPARE_COLUMNS = 6
_PLAIN_INDICES = ["{}"] * 12 + ["{} + 3", "n - 1 - {}", "{} + i % 3", "n - {}"]
_ODD_INDICES = ["min({} + 9, n)", "max({} - 4, 0)", "({} + 5) % n", "{} // 2", "2"]
_WRAPPING_INDICES = ["{} - 2", "-1 - {}"]
_RANGES = ["range(n)"] * 6 + [
    *("range(1, n)", "range(n - 1, -1, -1)", "reversed(range(n))", "range(0, n, 2)", "range(33)"),
    *("range(i % 5, n)", "range(n - i % 7)", "range(min(i, n))", "range(3)", "range(5, 2)"),
]
_EDGE_VALUES = [
    *("grid[r, c - 1]", "grid[r, (c + 1) % columns]", "grid[r, max(c - 2, 0)]", "grid[r - 1, c]"),
    *("grid[r, min(c + 3, columns - 1)]", "(grid[r, c + 1] if c + 1 < columns else 2)"),
]
_EDGE_TESTS = ["0 < c < columns - 1", "c >= 3", "c == 0", "c < columns - 5"]
_UPDATES = {"add": np.add, "sub": np.subtract, "max": np.maximum, "xor": np.bitwise_xor}


def _atomic(name):
    def update(array, index, value):
        old = array[index]
        array[index] = value if name == "exchange" else _UPDATES[name](old, value)
        return old

    return update


def _run_in_python(text, arguments, ndrange, workgroup):
    """Each item is a generator that yields at barriers. The interpreter takes ten times as long."""
    text = text.replace("barrier()", "yield") + "    yield\n"
    names = define(text, **{f"atomic_{name}": _atomic(name) for name in (*_UPDATES, "exchange")})
    local_arrays = {}

    def start(number, index):
        group, local = np.divmod(index, workgroup)
        arrays = itertools.count()
        queries = {
            "global_index": lambda: index if len(index) > 1 else number,
            "global_linear_index": lambda: number,
            "local_linear_index": lambda: int(np.ravel_multi_index(local, workgroup)),
            "local_array": lambda *form: local_arrays.setdefault(
                (*group, next(arrays)), np.zeros(*form)
            ),
        }
        return queries, names["generated"](*arguments)

    items = list(itertools.starmap(start, enumerate(np.ndindex(ndrange))))
    for _ in range(text.count("yield")):
        for queries, item in items:
            names.update(queries)
            next(item, None)


class RandomRowLoops:
    """`arguments` has the text of each argument, in terms of `buffers`."""

    def __init__(self, seed):
        self.seed, self._chance = seed, random.Random(seed)
        self._pick = self._chance.choice
        self.buffers, self.arguments, self._rows, self._definitions = {}, {}, {}, []
        self._theme = self._pick(["rows", "rows", "rows", "updates", "edges"])
        self._choose_range()
        self._length = self._pick([33, 35, 40, 48, 53])
        self.text = "\n".join(self._write()) + "\n"

    def run(self, backend):
        """Return fresh copies of the buffers, after a launch or a run in "python"."""
        buffers = {name: buffer.copy() for name, buffer in self.buffers.items()}
        arguments = [eval(text, {"np": np}, buffers) for text in self.arguments.values()]
        if backend == "python":
            _run_in_python(self.text, arguments, self.ndrange, self.workgroup or self.ndrange)
        else:
            kernel = prelit.kernel(boundscheck=self._checks_bounds)(define(self.text)["generated"])
            kernel(*arguments, ndrange=self.ndrange, workgroup=self.workgroup, backend=backend)
        return buffers

    def __str__(self):
        launch = f"{self.arguments}, ndrange={self.ndrange}, workgroup={self.workgroup}"
        return "\n".join([f"RandomRowLoops({self.seed!r})", numbered(self.text), launch])

    def _odds(self, probability):
        return self._chance.random() < probability

    def _choose_range(self):
        if self._theme == "edges":
            self.ndrange = 2, self._chance.randint(1, 60)
            self.workgroup = self._pick([None, (1, 64), (2, 21), (1, 16), (1, 35)])
        elif self._theme == "updates":
            self.ndrange, self.workgroup = (self._pick([35, 64]),), (self._pick([16, 32, 32, 20]),)
        else:
            self.ndrange = self._pick([(17,), (19,), (24,), (35,), (2, 17), (2, 1, 16)])
            self.workgroup = (*[2] * (len(self.ndrange) - 1), self._pick([16, 16, 19, 32]))
        self._items = math.prod(self.ndrange)
        self._checks_bounds = self._odds(0.8)

    def _buffer(self, name, shape, dtype, view="{}"):
        numbers = np.random.default_rng(self._chance.getrandbits(32)).integers(0, 9, shape)
        self.buffers[name], self.arguments[name] = numbers.astype(dtype), view.format(name)

    def _array(self, name, is_written):
        """Add an array in some layout, and how an item spells an element of its row."""
        items, width, dtype = self._items, self._length + _SPARE_COLUMNS, self._pick(_DTYPES)
        plain = ["[i, {}]"] * 5 + ["[i][{}]", "[-1 - i, {}]", "[order[i], {}]", ".T[{}, i]"]
        plain += ["[i, ::-1][{}]", "[i, 1:][{}]"] + ([] if is_written else ["[i // 2, {}]"])
        fields = f"[('v', '{dtype}', {width})]"
        layouts = [((items, width), view, self._pick(plain)) for view in ["{}"] * 5 + ["{}[::-1]"]]
        layouts += [
            ((items, width + 5), "{}[:, 2:-3]", "[i, {}]"),
            ((items, width), "{}[:, ::-1]", "[i, {}]"),
            ((width, items), "{}.T", "[i, {}]"),
            ((items * width,), "{}", "[i * width + ({})]"),
            ((*self.ndrange, width), "{}", "[global_index()][{}]"),
            ((items, width), f"{{}}.view({fields})[:, 0]", "[i]['v'][{}]"),
        ]
        if self._theme == "updates":  # lanes pay where they go down columns
            layouts += [((width, items), "{}", "[{}, i]")] * 60
        if not is_written:
            layouts.append(((width,), f"np.broadcast_to({{}}, {items, width})", "[i, {}]"))
        shape, view, self._rows[name] = self._pick(layouts)
        self._buffer(name, shape, dtype, view)

    def _arrays(self):
        for name in "x", "y", "out", "other":
            self._array(name, is_written=name.startswith("o"))
        if self._odds(0.15):  # the same rows under two names
            name, shift = self._pick(["x", "other"]), self._pick([0, 1, 2, 3, 4])
            shape = self._items, self._length + _SPARE_COLUMNS + 4
            self._buffer("out", shape, self._pick(_DTYPES), "{}[:, 2:]")
            self.arguments[name] = f"out[:, {shift}:]"
            self._rows[name] = self._rows["out"] = "[i, {}]"
        self.buffers["order"] = np.array(self._chance.sample(range(self._items), self._items))
        self._buffer("grid", (2, self.ndrange[-1]), self._pick([*_DTYPES, "u1"]))
        self._buffer("totals", (self._items, 3), "f8")
        width, columns = self._length + _SPARE_COLUMNS, self.ndrange[-1]
        sizes = {"order": "order", "n": self._length, "width": width, "columns": columns}
        self.arguments |= {name: str(size) for name, size in sizes.items()}

    def _element(self, name, counters):
        indices = _PLAIN_INDICES
        if self._odds(0.15):
            indices = _ODD_INDICES + ([] if "width" in self._rows[name] else _WRAPPING_INDICES)
        counter = self._pick(counters[-1:] * 5 + counters) if counters else "1"
        return name + self._rows[name].format(self._pick(indices).format(counter))

    def _value(self, counters):
        if self._theme == "edges" and self._odds(0.8):
            return f"real({self._pick(_EDGE_VALUES)})"
        return f"real({self._element(self._pick(['x'] * 4 + ['y'] * 3 + ['out']), counters)})"

    def _condition(self, counters):
        j = self._pick(counters or ["n"])
        if self._theme == "edges" and self._odds(0.6):
            return self._pick(_EDGE_TESTS)
        uniform = [f"{j} % 5 == 2", f"{j} > 2", f"{j} == 36", f"{j} != 20", "n > 40"]
        varying = [f"(i + {j}) % 7 == 0", f"{j} > i + 9", f"{self._value(counters)} > 7", "i % 3"]
        return self._pick(uniform + varying)

    def _update(self, counters):
        value, place = f"int({self._value(counters)})", f"int({self._value(counters)}) % 8"
        shared = [f"atomic_add(bins, {place}, 1)", f"atomic_sub(bins, {place} - 8, {value} % 9)"]
        shared += [f"atomic_max(peaks, {place}, i + {value} % 9)", "atomic_add(bins, 3, i)"]
        own = [f"atomic_{name}(mine, me, {value} % 9)" for name in ("add", "exchange", "xor")]
        own += ["t += real(mine[me] % 4)", "t += real(atomic_add(mine, me, 1) % 4)"]
        return self._pick(own + shared * 2 * (self._theme == "updates"))

    def _statement(self, counters, depth, leave):
        store = self._element(self._pick(["out", "out", "other"]), counters)
        kinds = ["read"] * 5 + ["write"] * 3 + ["in place"] + ["branch"] * 2 * (depth > 0)
        kinds += ["update"] * {"updates": 6, "rows": 1, "edges": 0}[self._theme]
        kind = self._pick(kinds + ["jump"] * (depth > 0) + ["loop"] * (len(counters) == depth - 1))
        if kind == "loop":
            return self._loop(counters, depth - 1, leave)
        if kind == "jump":
            jump = self._pick([leave] + [["break"], ["continue"]] * 2 * bool(counters))
            jump = ["raise IndexError"] if self._odds(0.1) else jump
            return [f"if {self._condition(counters)}:", *indent(jump)]
        if kind == "branch":
            lines = [f"if {self._condition(counters)}:", *self._block(counters, depth - 1, leave)]
            return lines + ["else:", *self._block(counters, depth - 1, leave)] * self._odds(0.4)
        if kind == "update":
            return [self._update(counters)]
        if kind == "read":
            return [f"t = t / 3 + {self._value(counters)} / 2"]
        return [f"{store} = t" if kind == "write" else f"{store} = real({store}) / 3 + t / 2"]

    def _block(self, counters, depth, leave):
        count = self._chance.randint(1, depth + 1)
        statements = [self._statement(counters, depth, leave) for _ in range(count)]
        return indent(itertools.chain(*statements))

    def _loop(self, counters, depth, leave):
        j, turns = f"j{len(counters)}", self._pick(_RANGES)
        head = [f"for {j} in {'range(3)' if self._theme == 'edges' else turns}:"]
        if self._theme == "rows" and self._rows["x"] == "[i, {}]" and self._odds(0.2):
            head = [f"for {j}, v in enumerate(x[i, :n]):", "    t = t / 3 + real(v) / 2"]
        lines = head + self._block([*counters, j], depth, leave)
        if not counters and self._theme != "edges" and self._odds(0.15):
            lines = [f"for _ in range({self._pick(['2', 'n // 16'])}):", *indent(lines)]
        return lines + ["else:", "    t += 1"] * self._odds(0.1)

    def _part(self, names):
        """A loop, in a helper or not, or for a stencil any statement."""
        if self._theme == "edges" or self._odds(0.8):
            write = self._statement if self._theme == "edges" else self._loop
            return write([], 2, ["totals[i, 0] = -t", "return"])
        call = f"helper{len(self._definitions)}({', '.join(names)})"
        body = [*self._loop([], 2, ["return t / 5"]), "return t"]
        self._definitions += [f"def {call}:", *indent(body)]
        return [f"t = {call}"]

    def _write(self):
        self._arrays()
        self._definitions.append(f"real = np.{self._pick(['float32', 'float64'])}")
        lines = ["i, me, t = global_linear_index(), local_linear_index(), real(1)"]
        names = [*self.arguments, "i", "me", "t"]
        if self._theme == "edges":
            lines.append("r, c = global_index()")
        else:
            lines += [
                f"mine = local_array(128, np.{self._pick(['int32', 'int64'])})",
                "mine[me] = 1",
            ]
            names.append("mine")
        if self._theme == "updates":
            for name in "bins", "peaks":
                dtype = self._pick(["int16", "int32", "int64", "float32", "float64"])
                lines += [
                    f"{name} = local_array(8, np.{dtype})",
                    "if me == 0:",
                    f"    {name}[:] = 0",
                ]
            lines.append("barrier()")
            names += ["bins", "peaks"]
        elif self._odds(0.7):  # each gives the kernel the target's lanes, whatever they cost
            uses = "t += subgroup_lane()", "private_array(2, real)[i % 2] = t"
            lines += ["if n == 0:", f"    {self._pick(uses)}"]
        for _ in range(self._pick([3, 4, 5] if self._theme == "edges" else [1, 1, 2])):
            lines += self._part(names)
        if self._theme == "updates":
            lines += ["barrier()", "totals[i, 2] = bins[i % 8] * 1000.0 + peaks[i % 8]"]
        lines += ["totals[i, 0] = t"] + ["totals[i, 1] = mine[me]"] * ("mine" in names)
        return [*self._definitions, f"def generated({', '.join(self.arguments)}):", *indent(lines)]
