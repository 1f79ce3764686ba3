"""Keep what a program gives to `exec`, `eval` and `compile`, as Python itself forgets it.

Only an audit hook sees such text. It cannot be removed, and Python calls it for each audited
event, so only the drop-in for Numba, whose users expect such functions to compile, asks for it.
"""

import sys

_MAXIMUM_SIZE = 32 << 20
_MAXIMUM_TREES = 1024
#: What these compile has a file, or is never a user's function.
_IGNORED_CALLERS = (
    "_frozen_importlib",
    "_pytest",
    "ast",
    "collections",
    "dataclasses",
    "importlib",
    "prelit",
    "prelit_cache",
    "prelit_compiler",
)

#: The texts that may define a function, in UTF-8 as a rule, and the syntax trees. The oldest first.
texts: dict[bytes, None] = {}
trees: list[object] = []

_size = 0
_is_watching = False


def watch() -> None:
    global _is_watching
    if not _is_watching:
        _is_watching = True
        sys.addaudithook(_audit)
        _search_callers()


def _audit(event: str, arguments: tuple[object, ...]) -> None:
    if event == "compile" and arguments:
        caller = sys._getframe().f_back
        name = caller and caller.f_globals.get("__name__")
        if str(name).partition(".")[0] not in _IGNORED_CALLERS:
            _keep(arguments[0])


def _keep(source: object) -> None:
    global _size
    if hasattr(source, "body"):
        trees.append(source)
        del trees[:-_MAXIMUM_TREES]
    elif isinstance(source, bytes) and (b"def" in source or b"lambda" in source):
        if texts.pop(source, True):
            _size += len(source)
        texts[source] = None
        while _size > _MAXIMUM_SIZE and len(texts) > 1:
            oldest = list(texts)[0]  # noqa: RUF015, as another thread may add one meanwhile
            texts.pop(oldest, None)
            _size -= len(oldest)


def _search_callers() -> None:
    """Text that is running now was compiled before the hook. Whoever ran it may still hold it."""
    frame = sys._getframe()
    while (caller := frame.f_back) is not None:
        filename = frame.f_code.co_filename
        if filename.startswith("<") and not filename.startswith(("<frozen", "<prelit")):
            for value in (*caller.f_code.co_consts, *caller.f_locals.values()):
                if type(value) is str:
                    _keep(value.encode(errors="replace"))
        frame = caller
