"""Random whole kernels, each with its range and arguments. `RandomKernel(seed)` repeats one."""

import math
import random
import sys

import numpy as np

import prelit
from prelit_test_support.generated.number_types import INTEGERS, WEAK, edge_values, kind, spell
from prelit_test_support.generated.random_expressions import (
    PRELUDE,
    Expressions,
    Helper,
    Memory,
    Scope,
    Variable,
)
from prelit_test_support.generated.random_statements import Place, Statements
from prelit_test_support.kernel_text import define, indent, numbered

_VIEWS = ["{}", "{}", "{}", "{}[::-1]", "{}[::2]"]
# Operations that give one result in any order, even when they are mixed.
_COMMUTING = [("atomic_add", "atomic_sub")] * 3 + [
    (f"atomic_{name}",) for name in ("min", "max", "and", "or", "xor")
]


class RandomKernel:
    """`buffers` holds the memory, and `arguments` the text of each argument in terms of it."""

    def __init__(self, seed):
        self.seed = seed
        self.chance = random.Random(seed)
        self.expressions = Expressions(self.chance)
        self.odds = self.expressions.odds
        self.buffers, self.arguments = {}, {}
        self._choose_range()
        self.text = "\n".join(self._write()) + "\n"

    def run(self, backend):
        """Launch on fresh copies of the buffers, and return them."""
        buffers = {name: buffer.copy() for name, buffer in self.buffers.items()}
        arguments = [
            eval(text, {"np": np, "math": math}, buffers) for text in self.arguments.values()
        ]
        kernel = prelit.kernel(define(self.text)["generated"])
        kernel(*arguments, ndrange=self.ndrange, workgroup=self.workgroup, backend=backend)
        return buffers

    def __str__(self):
        arguments = ", ".join(self.arguments.values())
        launch = f"generated({arguments}, ndrange={self.ndrange}, workgroup={self.workgroup})"
        with np.printoptions(threshold=sys.maxsize, linewidth=200, floatmode="unique"):
            buffers = [f"{name} = {buffer!r}" for name, buffer in self.buffers.items()]
        return "\n".join([f"RandomKernel({self.seed!r})", numbered(self.text), *buffers, launch])

    def _choose_range(self):
        choose = self.chance.choice
        if self.odds(0.6):
            self.ndrange = (self.chance.randint(17, 70),)
            self.workgroup = choose([None, None, (1,), (4,), (7,), (16,), (20,), (32,), (48,)])
            self.shape = (math.ceil(self.ndrange[0] / 9), 9)
        else:
            self.ndrange = self.shape = choose([(2, 19), (3, 17), (5, 7), (9, 3), (2, 35), (18, 1)])
            self.workgroup = choose([None, None, (1, 16), (2, 8), (3, 5), (4, 1), (2, 20)])
        self.items = math.prod(self.ndrange)

    def _buffer(self, name, cls, shape, view="{}"):
        """Mostly small numbers, which make branches go both ways, and some at the edges."""
        edges, share = edge_values(cls), self.chance.choice([0, 0.1, 0.3])
        least, scale = {"b": (0, 0), "u": (0, 1), "i": (-9, 1), "f": (-9, 0.3)}[kind(cls)]
        values = [
            self.chance.choice(edges)
            if self.odds(share) or not scale
            else self.chance.randint(least, 12) * scale
            for _ in range(math.prod(shape))
        ]
        self.buffers[name] = np.array(values, cls).reshape(shape)
        self.arguments[name] = view.format(name)

    def _vector(self, name, cls, length):
        view = self.chance.choice(_VIEWS)
        self._buffer(name, cls, (2 * length if "2" in view else length,), view)

    def _inputs(self, scope):
        dtypes = self.expressions.dtypes
        for number, cls in enumerate(dtypes):
            self._vector(f"in{number}", cls, 2 * self.items + 5)
            scope.memories.append(Memory(f"in{number}", cls, is_input=True))
        if self.odds(0.2):
            self.arguments["again"] = self.arguments["in0"] + self.chance.choice(["", "[::-1]"])
            scope.memories.append(Memory("again", dtypes[0], is_input=True))
        if self.odds(0.5):
            cls, shape = self.chance.choice(dtypes), tuple(size + 1 for size in self.shape)
            transposed = self.odds(0.3)
            self._buffer(
                "matrix", cls, shape[::-1] if transposed else shape, "{}" + ".T" * transposed
            )
            places = ["[row, column]", "[row + 1, column - 1]", "[row - 1][column + 1]", "[row, 0]"]
            places += [".T[column, -1]", "[:, 1:][row, column]", "[row, ::-1][column]"]
            scope.extras += [(f"matrix{place}", cls) for place in places]
        for name, cls in [("n", int), ("s", self.expressions.any_type())]:
            self.arguments[name] = self.expressions.literal(cls)
            scope.variables.append(Variable(name, cls, uniform=True, writable=False))

    def _output(self, name, cls):
        """An array in which each item owns elements that no other touches."""
        items, (rows, columns) = self.items, self.shape
        own, shape = self.chance.choice(
            [("[i]", (items,))] * 3
            + [("[-1 - i]", (items,)), ("[i + 2]", (items + 3,)), ("[i - 5]", (items,))]
            + [("[2 * i]", (2 * items,)), (f"[(i + 7) % {items}]", (items,))]
            + [("[order[i]]", (items,)), ("[i, {}]", (items, 3)), ("[{}][i]", (3, items))]
            + [("[row, column]", (rows, columns + 1)), ("[column, row]", (columns, rows))]
        )
        if "order" in own:
            self.buffers["order"] = np.array(self.chance.sample(range(items), items), np.int16)
            self.arguments["order"] = "order"
        if len(shape) == 1:
            self._vector(name, cls, shape[0])
        else:
            self._buffer(name, cls, shape)
        return Memory(name, cls, own, writable=True)

    def _outputs(self, scope):
        for number in range(self.chance.randint(1, 2)):
            memory = self._output(f"out{number}", self.chance.choice(self.expressions.dtypes))
            scope.memories.append(memory)
        if self.odds(0.35):
            # The same elements under another name. Seen as integers, floats would show their NaNs.
            integers = [each for each in self.expressions.dtypes if each in INTEGERS]
            alike = [each for each in integers if each(0).nbytes == memory.type(0).nbytes]
            cls = self.chance.choice(alike) if memory.type in integers else memory.type
            view = "" if cls is memory.type else f".view({spell(cls)})"
            own = memory.own
            if own == "[i]" and self.odds(0.5):
                own, view = "[-1 - i]", f"{view}[::-1]"
            self.arguments["twin"] = self.arguments[memory.name] + view
            scope.memories.append(Memory("twin", cls, own, writable=True))

    def _counters(self):
        if not self.odds(0.35):
            return []
        cls = self.chance.choice(INTEGERS)
        self._vector("counts", cls, 5)
        return [(Memory("counts", cls), self.chance.choice(_COMMUTING))]

    def _helper_scope(self, table, types, helpers=()):
        variables = [Variable(f"p{number}", cls) for number, cls in enumerate(types)]
        return Scope([Variable("i", int, writable=False), *variables], [table], list(helpers))

    def _helper(self, name, scope):
        """A function with several returns, whose result also shows the path that it took."""
        table = scope.memories[0]
        parameters = tuple(self.expressions.any_type() for _ in range(self.chance.randint(1, 2)))
        results = self.chance.choice(
            [(self.expressions.any_type(),), (self.expressions.any_type(), int)]
        )

        def leave(inner):
            value = self.expressions.of_type(results[0], inner)
            return [f"return {value}, path" if len(results) == 2 else f"return {value}"]

        inner = self._helper_scope(table, parameters, scope.helpers)
        writer = Statements(self.expressions, self.chance.randint(1, 3), leave)
        body = ["path = 0", *writer.body(inner, Place(2, False)), *writer.early_return(inner, None)]
        names = ", ".join(f"p{number}" for number in range(len(parameters)))
        scope.helpers.append(Helper(name, table, parameters, results))
        return [f"def {name}({table.name}, i, {names}):", *indent(body + leave(inner))]

    def _exchanger(self, table, cls):
        """A helper with barriers. It has one return: an early one would spoil uniformity."""
        inner = self._helper_scope(table, [cls])
        writer = Statements(self.expressions, 2, tiles=[Memory("tile", cls)])
        body = ["me, path = local_linear_index(), 0", *writer.exchange(inner, Place(1, True))]
        body += writer.body(inner, Place(1, True))
        value = self.expressions.of_type(cls, inner)
        body.append(f"return {value} if path % 2 else {spell(cls)}(path & 127)")
        return [f"def exchange({table.name}, i, tile, p0):", *indent(body)]

    def _indices(self, scope):
        if len(self.ndrange) == 1:
            lines = ["i = global_index()", "row, column = divmod(i, 9)"]
        else:
            lines = ["i = global_linear_index()", "row, column = global_index()"]
        scope.variables += [Variable(name, int, writable=False) for name in ("i", "row", "column")]
        # The back-ends may choose different automatic work-groups.
        if self.workgroup:
            lines.append("me, group = local_linear_index(), group_linear_index()")
            scope.variables.append(Variable("me", int, writable=False))
            scope.variables.append(Variable("group", int, uniform=True, writable=False))
        return lines

    def _tile(self, name):
        tile = Memory(name, self.chance.choice(self.expressions.dtypes))
        size = str(max(math.prod(self.workgroup), 3))
        if self.odds(0.3):
            self.arguments["size"], size = size, "size"
        # Items outside the range write nothing, so the first item sets their elements.
        lines = [f"{name} = local_array({size}, {spell(tile.type)})", "if me == 0:"]
        return tile, [*lines, f"    {name}[:] = 1", "barrier()"]

    def _write(self):
        scope, definitions, tiles, exchangers = Scope(), list(PRELUDE), [], []
        lines = self._indices(scope)
        self._inputs(scope)
        self._outputs(scope)
        for number in range(self.chance.choice([0, 0, 1, 1, 2])):
            definitions += self._helper(f"helper{number}", scope)
        for number in range(self.chance.choice([0, 1, 1, 2]) if self.workgroup else 0):
            tile, setup = self._tile(f"tile{number}")
            tiles.append(tile)
            lines += setup
        if tiles and self.odds(0.35):
            definitions += self._exchanger(scope.memories[0], tiles[0].type)
            exchangers.append(("exchange", tiles[0].type))
        if self.odds(0.25):
            cls = self.chance.choice(self.expressions.dtypes)
            lines.append(f"own = private_array({self.chance.randint(3, 5)}, {spell(cls)})")
            lines.append(f"own[:] = {self.expressions.of_type(cls, scope, 1)}")
            scope.memories.append(Memory("own", cls, writable=True))

        self._buffer("paths", np.int64, (self.items,))
        writer = Statements(
            self.expressions,
            self.chance.randint(6, 14),
            lambda inner: ["paths[i] = ~path", "return"],
            tiles,
            self._counters(),
            exchangers,
        )
        lines.append("path = 0")
        for uniform in (False, False, True):
            lines += writer.declare(scope, Place(0, uniform))
        lines += writer.body(scope, Place(3, True))
        return definitions + self._finish(scope, [*lines, "paths[i] = path"])

    def _finish(self, scope, lines):
        """Store every variable without converting it, so that no fault goes unseen."""
        for variable in scope.variables:
            if variable.writable:
                name = f"last_{variable.name}"
                cls = np.dtype(variable.type).type if variable.type in WEAK else variable.type
                self.buffers[name], self.arguments[name] = np.zeros(self.items, cls), name
                lines.append(f"{name}[i] = {variable.name}")
        return [f"def generated({', '.join(self.arguments)}):", *indent(lines)]
