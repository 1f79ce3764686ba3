"""One small project, written for each stack, and the changes that `honesty.py` makes to it."""

from typing import NamedTuple


class Dialect(NamedTuple):
    """How a stack spells the project."""

    imports: str
    helper: str
    kernel: str
    #: The body of `run`, which returns what `apply` makes of 1.
    launch: str
    number: str = ""
    array: str = ""
    store: str = "x[0] ="
    #: The files in its cache that hold compiled code, if the harness does not count its compiles.
    code_files: str = ""


DIALECTS = {
    "prelit": Dialect("import prelit", "", "@prelit.kernel", "apply(x, ndrange=1)"),
    "numba": Dialect("import numba", "@numba.njit", "@numba.njit(cache=True)", "apply(x)"),
    "warp": Dialect(
        "import warp",
        "@warp.func",
        "@warp.kernel",
        'warp.launch(apply, 1, [x], device="cpu")',
        number=": float",
        array=": warp.array(dtype=float)",
        code_files="*.o",
    ),
    "taichi": Dialect(
        "import taichi\nif taichi.lang.impl.get_runtime().prog is None: taichi.init(taichi.cpu)",
        "@taichi.func",
        "@taichi.kernel",
        "apply(x)",
        array=": taichi.types.ndarray()",
        code_files="*.tic",
    ),
    "jax": Dialect(
        "import jax", "", "@jax.jit", "x[0] = apply(x)", store="return", code_files="jit_apply*"
    ),
}

FILES = {
    "main.py": """\
import sys

from package import kernels

result = kernels.run()
with open(sys.argv[1], "w") as file:
    print(result, file=file)
""",
    "package/__init__.py": "",
    "package/patch.py": """\
{imports}
from . import helpers

{helper}
def farther(value{number}):
    return value + 40.0

helpers.far = farther
""",
    "package/helpers.py": """\
{imports}

SCALE = 3.0

{helper}
def far(value{number}):
    return value + 10.0
""",
    "package/kernels.py": """\
import os

import numpy as np
{imports}

from . import helpers

OFFSET = float(os.environ.get("KERNEL_OFFSET", 100))

def greeting():
    return "hello"

{helper}
def near(value{number}):
    return value * 2.0

{kernel}
def apply(x{array}):
    {store} near(helpers.far(x[0])) * helpers.SCALE + OFFSET

{kernel}
def other(x{array}):
    {store} x[0] + 7.0

def run():
    x = np.ones(1, np.float32)
    {launch}
    return x[0]
""",
}
#: What the project computes as it stands: (1 + 10) * 2 * 3 + 100.
RESULT = 166


class Change(NamedTuple):
    """What happens after a first run has filled the cache."""

    title: str
    expected: int = RESULT
    #: Each is a file, the text to replace and its replacement.
    edits: tuple[tuple[str, str, str], ...] = ()
    environment: tuple[tuple[str, str], ...] = ()
    #: "undo" runs the edits and takes them back. `Project.disturb` has the others.
    action: str = ""


def _edit(path, old, new):
    return ((path, old, new),)


_KERNELS, _HELPERS = "package/kernels.py", "package/helpers.py"
_IMPORT, _RUN = "from package import kernels", "result = kernels.run()"
_OTHER_BODY = _edit(_KERNELS, "+ OFFSET", "- OFFSET")

CHANGES = (
    Change("the kernel is edited", -34, _OTHER_BODY),
    Change("a helper in its file is edited", 265, _edit(_KERNELS, "* 2.0", "* 5.0")),
    Change("a helper in another file is edited", 226, _edit(_HELPERS, "+ 10.0", "+ 20.0")),
    Change("a constant in another file is edited", 188, _edit(_HELPERS, "= 3.0", "= 4.0")),
    Change("a global comes from a changed variable", 266, environment=(("KERNEL_OFFSET", "200"),)),
    Change(
        "an import replaces a helper",
        346,
        _edit("main.py", _IMPORT, f"import package.patch\n{_IMPORT}"),
    ),
    Change(
        "a global is rebound between launches",
        366,
        _edit("main.py", _RUN, f"kernels.run()\nkernels.OFFSET = 300.0\n{_RUN}"),
    ),
    Change("nothing changes"),
    Change("the kernel's file is touched", edits=_edit(_KERNELS, "import os", "import os")),
    Change("a comment is added above", edits=_edit(_KERNELS, "import os", "# Hello.\nimport os")),
    Change("unrelated code in its file is edited", edits=_edit(_KERNELS, "hello", "goodbye")),
    Change("another kernel in its file is edited", edits=_edit(_KERNELS, "+ 7.0", "+ 8.0")),
    Change("an edit is run and undone", edits=_OTHER_BODY, action="undo"),
    Change(
        "pandas is imported first", edits=_edit("main.py", _IMPORT, f"import pandas\n{_IMPORT}")
    ),
    Change("the project is moved", action="move"),
    Change(
        "the package is renamed",
        edits=_edit("main.py", "from package", "from renamed"),
        action="rename",
    ),
    Change("the cache's files are cut short", action="damage"),
)
