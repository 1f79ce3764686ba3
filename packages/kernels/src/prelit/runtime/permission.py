"""Whether this process may compile now."""

from __future__ import annotations

import os

from prelit_abi.errors import CompileError

#: One object for each `never_compile` block that some thread is in.
open_bans: set[object] = set()


def compiling_is_forbidden() -> bool:
    setting = os.environ.get("PRELIT_COMPILE", "")
    if setting not in ("", "never"):
        raise ValueError(f"PRELIT_COMPILE must be 'never' or empty, not {setting!r}")
    return bool(setting or open_bans)


def refusal(subject: str, reason: str) -> CompileError:
    rule = "PRELIT_COMPILE=never" if os.environ.get("PRELIT_COMPILE") else "prelit.never_compile()"
    return CompileError(f"{rule} forbids compiling {subject}: {reason}")
