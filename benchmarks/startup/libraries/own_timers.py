"""Take the compile time as Numba and JAX report it, to hold the harness's figures against.

The seconds are written at exit to the file that is the program's argument.
"""

import atexit
import sys
from pathlib import Path


def time_numba():
    from numba.core import event

    listener = event.TimingListener()
    event.register("numba:compiler_lock", listener)
    atexit.register(lambda: _save(listener.duration))


def time_jax():
    from jax import monitoring

    durations = []

    def add(name, seconds, **_):
        if name.startswith("/jax/core/compile/"):
            durations.append(seconds)

    monitoring.register_event_duration_secs_listener(add)
    atexit.register(lambda: _save(sum(durations)))


def _save(seconds):
    Path(sys.argv[1]).write_text(str(seconds))
