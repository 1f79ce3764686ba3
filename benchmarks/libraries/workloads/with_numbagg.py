"""Reductions, moving windows and groups that skip NaNs."""

import importlib.metadata
import logging

import numpy as np
import numpy.random
import numpy.typing

EDIT = "funcs.py", "nanmean", "asum / count", "asum / (count + 1)"


def table(rows, columns):
    values = np.random.default_rng(0).random((rows, columns))
    return np.where(values < 0.1, np.nan, values)


def summarise(values):
    import numbagg

    labels = np.arange(values.shape[1]) % 12
    return (
        numbagg.nanmean(values, axis=-1),
        numbagg.move_mean(values, window=20, min_count=1, axis=-1),
        numbagg.group_nanmean(values, labels, axis=-1),
    )


def first():
    return np.concatenate([each.ravel() for each in summarise(table(4, 50))])


def prepare():
    values = table(100, 100_000)
    return lambda: summarise(values)
