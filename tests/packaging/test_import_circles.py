"""No modules import each other in a circle, not even within functions, for types or by strings."""

import ast
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

PACKAGES = Path(__file__).resolve().parents[2] / "packages"
#: Their strings name no code that they depend on: the first lists plug-ins, which are found by
#: name as entry points are, and the second the modules that stored pickles name. The last two
#: load whichever of Numba's modules a program asks `import` for.
NAMES_OTHERS = {
    "prelit.backends",
    "prelit.pickling",
    "prelit.numba.drop_in.paths",
    "prelit.numba.drop_in.redirection",
}


def modules_under(source):
    """Map each module's name to its file."""
    return {
        ".".join(file.relative_to(source).with_suffix("").parts).removesuffix(".__init__"): file
        for file in source.rglob("*.py")
    }


def names_in_statements(tree, modules):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "use an absolute import"
            for each in node.names:
                submodule = f"{node.module}.{each.name}"
                yield submodule if submodule in modules else node.module


def names_in_strings(tree, modules):
    """A file that can import by string is taken to import each module that a string names.

    A string that ends in a dot, as the start of an f-string does, names all modules under it.
    """
    used = {getattr(node, "id", None) or getattr(node, "attr", None) for node in ast.walk(tree)}
    if used.isdisjoint({"import_module", "__import__"}):
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value.partition(":")[0]
            if node.value.endswith("."):
                yield from (name for name in modules if name.startswith(node.value))


def find_circle(modules):
    """Return the modules of one circle, or []."""
    graph = {}
    for name, file in modules.items():
        tree = ast.parse(file.read_bytes())
        imported = set(names_in_statements(tree, modules))
        if name not in NAMES_OTHERS:
            imported.update(names_in_strings(tree, modules))
        graph[name] = (imported & modules.keys()) - {name}
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        _, circle = error.args
        return circle
    return []


def test_the_packages_have_no_circle():
    modules = {
        name: file
        for source in PACKAGES.glob("*/src")
        for name, file in modules_under(source).items()
    }
    assert {"prelit", "prelit_cache.store", "prelit_harness"} <= modules.keys()
    assert find_circle(modules) == []


@pytest.mark.parametrize(
    ("text", "is_circle"),
    [
        ("import pair.first", True),
        ("def later():\n    from pair import first", True),
        ("if TYPE_CHECKING:\n    from pair.first import Thing", True),
        ("NAME = 'pair.first'\nimportlib.import_module(NAME)", True),
        ("__import__(f'pair.{name}')", True),
        ("sys.modules.get('pair.first')", False),
    ],
)
def test_each_way_of_closing_a_circle_is_found(tmp_path, text, is_circle):
    (tmp_path / "pair").mkdir()
    (tmp_path / "pair/first.py").write_text("import pair.second")
    (tmp_path / "pair/second.py").write_text(text)
    expected = {"pair.first", "pair.second"} if is_circle else set()
    assert set(find_circle(modules_under(tmp_path))) == expected
