"""Write the files that a user asks for."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from prelit_harness.errors import MeasurementError


def write_whole(path: Path, text: str) -> None:
    """Replace a file, or leave it as it was."""
    data = text.encode(errors="backslashreplace")
    real = Path(os.path.realpath(path))
    temporary = real.with_name(f".prelit-{os.getpid()}")
    try:
        if path.exists() and not path.is_file():  # such as /dev/stdout
            path.write_bytes(data)
        else:
            temporary.write_bytes(data)
            temporary.replace(real)
    except OSError as error:
        raise MeasurementError(f"cannot write {path}: {error.strerror}") from None
    finally:
        with suppress(OSError):
            temporary.unlink()
