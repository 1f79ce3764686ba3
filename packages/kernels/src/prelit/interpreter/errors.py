"""The interpreter's errors, and the places in a kernel that they show."""

from __future__ import annotations

import linecache
import sys
from types import CodeType, FrameType, TracebackType

#: The last constant of every rewritten code object, which tells a kernel's frames from ours.
REWRITTEN = object()

#: A code object and an offset in it. Finding the line is slow, so it waits for an error.
Place = tuple[CodeType, int]


class DataRace(RuntimeError):
    """Two work-items touched the same memory with nothing to order them, and one wrote it."""


def is_rewritten(code: CodeType) -> bool:
    constants = code.co_consts
    return bool(constants) and constants[-1] is REWRITTEN


def current_place() -> Place:
    """Where the running work-item is in the user's code."""
    frame = sys._getframe(1)
    while not is_rewritten(frame.f_code) and frame.f_back is not None:
        frame = frame.f_back
    return frame.f_code, frame.f_lasti


def current_chain(root: FrameType | None) -> tuple[Place, ...]:
    """The current place and those of its callers, as far as the frame `root`."""
    chain = []
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and frame is not root:
        if is_rewritten(frame.f_code):
            chain.append((frame.f_code, frame.f_lasti))
        frame = frame.f_back
    return tuple(chain)


def show(place: Place) -> str:
    """Two lines, as in a traceback."""
    code, offset = place
    lines = (line for start, end, line in code.co_lines() if start <= offset < end)
    line = next(lines, None) or code.co_firstlineno
    source = linecache.getline(code.co_filename, line).strip()
    heading = f'  File "{code.co_filename}", line {line}, in {code.co_name}'
    return f"{heading}\n    {source}" if source else heading


def locate(error: Exception) -> None:
    """Add the kernel's file and line to the message, and end the traceback in the kernel."""
    innermost: TracebackType | None = None
    entry = error.__traceback__
    while entry is not None:
        if is_rewritten(entry.tb_frame.f_code):
            innermost = entry
        entry = entry.tb_next
    if innermost is None:
        return
    below = innermost.tb_next
    if below is not None and below.tb_frame.f_globals.get("__package__") == __package__:
        innermost.tb_next = None  # so that a post-mortem opens on the user's variables
    if isinstance(error, DataRace):
        return
    where = show((innermost.tb_frame.f_code, innermost.tb_lasti))
    arguments = error.args
    if len(arguments) <= 1:
        error.args = (_Message(f"{arguments[0] if arguments else ''}\n{where}"),)
    if where not in str(error):  # the class builds its message in a way of its own
        error.args = arguments
        error.add_note(where)


class _Message(str):
    """KeyError prints the `repr` of its argument, which would fold the lines into one."""

    __repr__ = str.__str__
