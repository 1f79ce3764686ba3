"""Tell from a package's source, without importing it, which of its modules matter.

Importing every module would run scripts, and need every optional dependency.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

_KERNEL_NAMES = {"prelit.kernel", "prelit.function", "prelit.algorithms", "prelit.*"}
#: Numba's decorators are known by these names also where another module has passed them on.
DECORATOR_NAMES = frozenset(
    ["cfunc", "guvectorize", "jit", "jit_module", "jitclass", "njit", "stencil", "vectorize"]
)


class Module:
    def __init__(self, name: str, path: Path) -> None:
        self.name, self.path = name, path

    @property
    def is_test_or_script(self) -> bool:
        return is_test_or_script(self.name)

    @cached_property
    def _source(self) -> bytes:
        try:
            return self.path.read_bytes()
        except OSError:
            return b""

    @cached_property
    def nodes(self) -> list[ast.AST]:
        """A file that cannot be parsed has none. If it matters, an import will say why."""
        try:
            return list(ast.walk(ast.parse(self._source, self.path)))
        except (SyntaxError, ValueError):
            return []

    @cached_property
    def _imports(self) -> list[tuple[str, str]]:
        """Each name that an import binds, and the dotted name that it stands for."""
        found = []
        for node in self.nodes:
            if isinstance(node, ast.Import):
                found += [(each.asname or each.name, each.name) for each in node.names]
            elif isinstance(node, ast.ImportFrom):
                parts = [*self.name.split("."), *["__init__"] * (self.path.stem == "__init__")]
                base = [*parts[: -node.level or 0], *filter(None, [node.module])]
                found += [(x.asname or x.name, ".".join([*base, x.name])) for x in node.names]
        return [(name, _as_numba(meaning)) for name, meaning in found]

    def meanings_of(self, node: ast.AST) -> list[str]:
        """The imported things that an expression such as `nb.njit(...)` may name or call."""
        while isinstance(node, ast.Call):
            node = node.func
        text = ast.unparse(node) if isinstance(node, ast.Attribute | ast.Name) else ""
        root = text.partition(".")[0]
        found = []
        for name, meaning in self._imports:
            if name == root:
                found.append(meaning + text.removeprefix(root))
            elif name.partition(".")[0] == root:  # as after `import numba.types`
                found.append(_as_numba(text))
            elif name == "*" and meaning == "numba.*" and text in DECORATOR_NAMES:
                found.append(f"numba.{text}")
        return found

    def _used_names(self) -> Iterator[str]:
        yield from (meaning for _, meaning in self._imports)
        for node in self.nodes:
            if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
                yield from self.meanings_of(node)

    def _decorators(self) -> Iterator[ast.expr]:
        for node in self.nodes:
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                yield from node.decorator_list

    def has_workloads(self) -> bool:
        if b"workload" not in self._source:
            return False
        if not self.nodes or "prelit.workload" in self._used_names():  # an import shows any error
            return True
        return any(ast.unparse(x).split(".")[-1] == "workload" for x in self._decorators())

    def has_kernels(self) -> bool:
        """Whether it uses prelit's own language."""
        if b"prelit" not in self._source:
            return False
        return any(".".join(x.split(".")[:2]) in _KERNEL_NAMES for x in self._used_names())

    def imports_drop_in(self) -> bool:
        """Whether it names `prelit.numba` itself, and so has it whatever `import numba` gives."""
        for node in self.nodes if b"prelit" in self._source else ():
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                if any(f"{prefix}{x.name}.".startswith("prelit.numba.") for x in node.names):
                    return True
        return False

    def may_use_numba(self) -> bool:
        """It imports Numba, or has a decorator from its own package, which may stand for one."""
        if not self.nodes:
            return b"numba" in self._source
        own = self.name.partition(".")[0]
        for _, meaning in self._imports:
            root, *others = meaning.split(".")
            if root == "numba" or (root == own and {*others[-1:]} & {"numba", *DECORATOR_NAMES}):
                return True
        stars = [meaning for name, meaning in self._imports if name == "*"]
        meanings = (x for each in self._decorators() for x in self.meanings_of(each) or stars)
        return any(each.partition(".")[0] == own for each in meanings)


def is_test_or_script(module: str) -> bool:
    """Of a module within a package, whose own name does not count."""
    others = "__main__", "conftest", "test", "tests"
    return any(each in others or each.startswith("test_") for each in module.split(".")[1:])


def _as_numba(name: str) -> str:
    return name.removeprefix("prelit.") if f"{name}.".startswith("prelit.numba.") else name


def modules_of(package: str, location: Path) -> list[Module]:
    if location.is_file():
        return [Module(package, location)]
    modules = []
    for path in sorted(location.rglob("*.py")):
        parts = path.relative_to(location).with_suffix("").parts
        if not any("." in part for part in parts):
            modules.append(Module(".".join([package, *parts]).removesuffix(".__init__"), path))
    return modules
