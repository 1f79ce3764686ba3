"""Attributes that Numba's classes have and the drop-in's lack, such as its inspection tools."""

from __future__ import annotations

from typing import Any


def unsupported(name: str) -> Any:
    """A class attribute that gives a placeholder, which names the feature when it is used."""

    def get(_: object) -> Any:
        from prelit.numba.drop_in.placeholders import placeholder

        return placeholder(f"Numba's {name}")

    return property(get)
