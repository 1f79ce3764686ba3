"""Load an object with LLVM's JIT, on platforms that have no loader for linked code."""

from __future__ import annotations

import ctypes
from collections.abc import Iterable, Mapping

import llvmlite.binding as llvm


def load_object(
    object_code: bytes, exports: Iterable[str], symbols: Mapping[str, int]
) -> dict[str, int]:
    """Return the exports' addresses. Outside symbols are `symbols`, or else those of this process.

    LLVM's table of symbols is global, so no two threads may be in here at once.
    """
    for name, address in symbols.items():
        llvm.add_symbol(name, address)
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine()
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly("", llvm.create_context()), machine)
    engine.add_object_file(llvm.ObjectFileRef.from_data(object_code))
    engine.finalize_object()
    # Pool threads may still be in this code while the interpreter shuts down.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(engine))
    return {name: engine.get_function_address(name) for name in exports}
