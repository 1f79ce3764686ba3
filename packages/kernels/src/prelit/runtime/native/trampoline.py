"""The code of an entry; see `prelit_abi.numba.foreign`. Only a message takes it to Python."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from prelit.runtime import structs as s
from prelit.runtime.native.words import Word, WordFunction
from prelit_abi import POLL, REPORT, WORD
from prelit_abi.numba.foreign import FRAME_ERROR, FRAME_THREAD, FRAME_VALUES, WORKER_FRAME
from prelit_llvm.builder import FunctionBuilder, Module, zero


def build(module: Module, scalars: Sequence[str]) -> None:
    """Without `scalars`, the caller passes a frame."""
    WordFunction(module, "poll", 1).leave(0)
    _report(WordFunction(module, "report", 3))
    if scalars:
        _enter_from_c(module, *scalars)
    else:
        code = WordFunction(module, "enter", 1)
        _run(code, *code.parameters)
        code.leave()


def _report(code: WordFunction) -> None:
    worker, number, address = code.parameters
    record = code.address(s.ENTRY_SYMBOL)
    with code.when(number != record[s.ENTRY_RESULT_MESSAGE]):
        code.call(record[s.ENTRY_REPORT], worker[WORKER_FRAME], number, address)
    code.leave()


def _run(code: WordFunction, frame: Word) -> None:
    record, worker = code.address(s.ENTRY_SYMBOL), code.stack(s.WORKER_WORDS)
    worker[POLL], worker[REPORT] = code.address("poll"), code.address("report")
    worker[WORKER_FRAME], worker[s.WORKER_LAUNCH] = frame, record[s.ENTRY_LAUNCH]
    code.call(record[s.ENTRY_KERNEL], record + s.ENTRY_BUFFER * WORD, worker)


def _llvm_type(scalar: str) -> str:
    floats = {"float32": "float", "float64": "double", "void": "void"}
    return floats.get(scalar) or f"i{8 * np.dtype(scalar).itemsize}"


def _enter_from_c(module: Module, result: str, *parameters: str) -> None:
    """A call that fails gives 0."""
    stored = _llvm_type(result)
    returned = "i32" if stored in ("i8", "i16") else stored  # as some C compilers expect
    b = FunctionBuilder(module, "enter", returned, list(map(_llvm_type, parameters)))
    code = WordFunction.of(b)
    frame = code.stack(FRAME_VALUES + len(parameters) + 1)
    frame[FRAME_ERROR] = frame[FRAME_THREAD] = 0
    for position, parameter in enumerate(b.parameters, FRAME_VALUES):
        b.store(parameter, frame.pointer(position))
    _run(code, frame)
    if result == "void":
        return b.terminate("ret void")
    value = b.load(stored, frame.pointer(FRAME_VALUES))
    value = b.cast("sext" if result.startswith("int") else "zext", value, returned)
    b.terminate(f"ret {b.select((frame[FRAME_ERROR] == 0).value, value, zero(returned))}")
