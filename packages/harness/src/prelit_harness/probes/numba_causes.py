"""Why Numba compiles a function, and what would save that. The probe of Numba loads this file.

A *cause* is a pair of a reason and a remedy. The remedy is empty if there is none.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from prelit_harness.probes.numba import Request

    Cause = tuple[str, str]

ADD_CACHE = "Add cache=True"
KEEP_CACHE = "Keep the cache for the next run"
CALL_BY_NAME = "Call compiled functions by name, and do not pass or capture them"

STENCIL = (
    "a stencil is compiled at every call from Python",
    "Call the stencil from a function with cache=True",
)
LIFTED = (
    "Numba has lifted this block out of its function, and compiles it in every run",
    "Move the object-mode code out",
)
JITCLASS = (
    "it cannot be cached, as it uses a jitclass, whose type is new in each run",
    "Use a structref or a named tuple in place of the jitclass",
)


def why_missed(request: "Request", context: "Any") -> "Cause":
    """The cause as far as it is known before the compile."""
    if request.is_numbas:
        return "it is one of Numba's own functions, which Numba does not cache", ""
    if cause := why_never_found(request):
        return cause
    if request.cache.cache_path is None:
        if not os.path.exists(request.function.__code__.co_filename):
            return "it cannot be cached, as it has no source file", "Define it in a module"
        return "it is defined without cache=True", ADD_CACHE
    try:
        return why_not_indexed(request, context)
    except Exception:  # the index is private to Numba, and another release may lay it out anew
        return "Numba's cache has no valid entry for it", ""


def why_never_found(request: "Request") -> "Cause | None":
    """Numba saves these functions without a warning, but under a key that no other run has."""
    # The types' names are searched, so that those inside a tuple or a list are found too.
    if request.jitclass or "jitclass." in request.signature:
        return JITCLASS
    if "type(CPUDispatcher(" in request.signature:
        reason = (
            "it cannot be cached, as it takes a compiled function, whose type is new in each run"
        )
        return reason, CALL_BY_NAME
    dispatcher = sys.modules["numba.core.dispatcher"].Dispatcher
    if any(isinstance(value, dispatcher) for value in captured_values(request.function)):
        return "it cannot be cached, as it closes over a compiled function", CALL_BY_NAME
    return None


def captured_values(function: "Any") -> "list[Any]":
    values = []
    for cell in function.__closure__ or ():
        try:  # noqa: SIM105, since contextlib may not be imported here
            values.append(cell.cell_contents)
        except ValueError:  # the variable has no value yet
            pass
    return values


def why_not_indexed(request: "Request", context: "Any") -> "Cause":
    import pickle  # Numba has imported it

    index = request.cache._cache_file
    touched = "its source file was changed or touched after it was cached", KEEP_CACHE
    if not os.path.exists(index._index_path):
        is_moved = has_older_index(index._index_path, request.function.__code__.co_filename)
        return touched if is_moved else ("Numba's cache does not have it yet", KEEP_CACHE)
    with open(index._index_path, "rb") as file:
        version = pickle.load(file)
        if version != index._version:
            return f"it was cached by Numba {version}", KEEP_CACHE
        stamp, entries = pickle.load(file)
    if stamp != index._source_stamp:
        return touched
    signature, machine, _ = request.cache._index_key(request.cache_key, context.codegen())
    machines = [key[1] for key in entries if key[0] == signature]
    if not machines:
        return "it has a new signature, which the cache does not have yet", KEEP_CACHE
    if machine not in machines:
        return "it was cached for another CPU", KEEP_CACHE
    if not request.function.__closure__:
        return "Numba's cache has no valid entry for it", ""
    return "it closes over values that it has not been cached with", KEEP_CACHE


def has_older_index(index_path: str, source_path: str) -> bool:
    """An index is named FILE.FUNCTION-LINE.PYTHON.nbi, so an edit above the function renames it."""
    folder, name = os.path.split(index_path)
    function, _, rest = name.rpartition("-")
    python = rest.partition(".")[2]
    written = os.path.getmtime(source_path)
    return any(
        other.startswith(f"{function}-")
        and other.endswith(python)
        and os.path.getmtime(os.path.join(folder, other)) < written
        for other in (os.listdir(folder) if os.path.isdir(folder) else ())
    )


def why_not_saved(result: "Any") -> "Cause | None":
    """What only the compiled code shows. With cache=True, Numba warns of the same."""
    if any(not block.can_cache for block in getattr(result, "lifted", None) or ()):
        return "it cannot be cached, as it has lifted code", LIFTED[1]
    # The public `has_dynamic_globals` would finish a library that Numba has left open.
    if getattr(getattr(result, "library", None), "_dynamic_globals", None):
        return (
            "it cannot be cached, as it holds an address, such as a ctypes function's or a large "
            "global array's",
            "Pass pointers and large global arrays as arguments",
        )
    return None


def with_explicit_signature(cause: "Cause", is_at_import: bool) -> "Cause":
    reason, remedy = cause
    remedies = {
        ADD_CACHE: "Add cache=True, or drop the explicit signature",
        KEEP_CACHE: "Drop the explicit signature, to compile only what is called",
    }
    moment = "at import" if is_at_import else "as it is defined"
    return f"an explicit signature compiles it {moment}, and {reason}", remedies.get(remedy, remedy)
