"""The stages that the IR goes through. At each, some operations and attributes are legal.

The pipeline says which pass starts each stage, and the verifier holds the IR to it.
"""

from __future__ import annotations

from enum import IntEnum


class Stage(IntEnum):
    #: As the front end makes it: functions that call each other.
    TYPED = 0
    #: A copy of one function, with its callees inlined or else compiled on their own. What is the
    #: same for all its work-items lies in its prologue.
    INLINED = 1
    #: Each input names one of the kernel's arguments, and no longer a path to a Python object.
    BOUND = 2
    #: Each augmented assignment to an element has become a plain store or an atomic.
    RACE_FREE = 3
    #: The checks that remain are all needed.
    CHECKED = 4
    #: Each reference to a block is retained and released.
    COUNTED = 5
    #: A target's own passes have added what only that target can lower.
    TARGET = 6


EVERY_STAGE = range(len(Stage))


def since(stage: Stage) -> range:
    return EVERY_STAGE[stage:]


def before(stage: Stage) -> range:
    return EVERY_STAGE[:stage]
