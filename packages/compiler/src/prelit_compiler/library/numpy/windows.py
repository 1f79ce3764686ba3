"""Window functions."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from prelit_compiler.frontend.tables import routine


def _window(length: Any, function: Any, *arguments: Any) -> Any:
    """`function` gets distances from the middle and that of the ends, in half steps."""
    if length <= 1:
        return np.ones(1 if length == 1 else 0)
    return function(np.arange(1.0 - length, float(length), 2.0), length - 1.0, *arguments)


def _triangle(distance: Any, end: Any) -> Any:
    return 1 - np.abs(distance) / end


def _raised_cosine(distance: Any, end: Any, constant: float, first: float, second: Any) -> Any:
    if second is None:
        return constant + first * np.cos(math.pi * distance / end)
    angle = math.pi * distance / end
    return constant + first * np.cos(angle) + second * np.cos(2 * angle)


def _bessel(distance: Any, end: Any, beta: Any) -> Any:
    return np.i0(beta * np.sqrt(1 - (distance / end) ** 2)) / np.i0(beta)


@routine(np.bartlett)
def bartlett(M: Any) -> Any:
    return _window(float(M), _triangle)


@routine(np.hanning)
def hanning(M: Any) -> Any:
    return _window(float(M), _raised_cosine, 0.5, 0.5, None)


@routine(np.hamming)
def hamming(M: Any) -> Any:
    return _window(float(M), _raised_cosine, 0.54, 0.46, None)


@routine(np.blackman)
def blackman(M: Any) -> Any:
    return _window(float(M), _raised_cosine, 0.42, 0.5, 0.08)


@routine(np.kaiser)
def kaiser(M: Any, beta: Any) -> Any:
    return _window(float(M), _bessel, float(beta))
