"""What `importlib.metadata` says about Numba under the drop-in."""

from __future__ import annotations

from importlib.metadata import Distribution
from pathlib import Path
from typing import Any

from prelit.numba.version import __version__


class NumbaDistribution(Distribution):
    def read_text(self, filename: str) -> str | None:
        if filename != "METADATA":
            return None
        return (
            f"Metadata-Version: 2.1\nName: numba\nVersion: {__version__}\n"
            "Summary: prelit's drop-in replacement for Numba\n"
        )

    def locate_file(self, path: Any) -> Any:
        return Path(__file__).parents[2] / path
