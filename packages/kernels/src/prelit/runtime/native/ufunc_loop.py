"""The inner loop that NumPy calls for every ufunc of `prelit.numba`.

It only passes NumPy's three addresses on to compiled functions, which are ordinary Python
callables and so are compiled when they are first needed.
"""

from __future__ import annotations

from prelit.runtime import structs as s
from prelit.runtime.native.words import WordFunction


def build_ufunc_loop(code: WordFunction) -> None:
    """ufunc_loop(operands, sizes, steps, data). A version returns False if it does not fit.

    An exception stays set, which NumPy finds after the last call. Calls until then do nothing.
    """
    *addresses, data = code.parameters
    state = code.call("PyGILState_Ensure")
    arguments, done = code.stack(len(addresses)), code.builder.new_block("done")
    for position, address in enumerate(addresses):
        arguments[position] = code.call("PyLong_FromLongLong", address)
    code.require(code.call("PyErr_Occurred") == 0, done)
    with code.count(0, data[s.UFUNC_VERSION_COUNT]) as number:
        version = data[number + s.UFUNC_VERSIONS]
        result = code.call("PyObject_Vectorcall", version, arguments, len(addresses), 0)
        code.call("Py_DecRef", result)
        code.require(result == code.address("_Py_FalseStruct"), done)
    code.builder.jump(done)

    code.builder.start(done)
    for position in range(len(addresses)):
        code.call("Py_DecRef", arguments[position])
    # Lanes whose results are dropped may have raised flags, of which NumPy would warn.
    code.call(data[s.UFUNC_CLEAR_FLAGS])
    code.call("PyGILState_Release", state)
    code.leave()
