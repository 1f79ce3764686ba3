"""The back-end that runs kernels as Python: for debugging, and as the compiler's oracle.

To stay an independent witness it shares no inference, pass or arithmetic with the compiler.
`rewrite` reroutes a function's operators and calls to `hooks`, `scheduler` runs the work-items, and
`memory` watches what they touch.
"""

from prelit.interpreter.backend import InterpreterBackend
from prelit.interpreter.errors import DataRace

__all__ = ["DataRace", "InterpreterBackend"]

# A pickle names an object by its `__module__`, which must stay the same when its definition moves.
for _name in __all__:
    globals()[_name].__module__ = __name__
