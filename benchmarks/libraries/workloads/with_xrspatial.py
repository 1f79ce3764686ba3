"""The slope, the aspect and a smoothed copy of a terrain. It imports Datashader, also on Numba."""

import sys

# Dask imports numbagg if it can, which would import Numba before the clock starts.
sys.modules["numbagg"] = None

import dask.array
import dask.dataframe
import numpy as np
import requests
import scipy.fftpack
import scipy.spatial
import xarray

EDIT = "slope.py", "_cpu", "np.arctan(p)", "np.arctan(2 * p)"


def prepare(size=2000):
    import xrspatial

    heights = np.random.default_rng(0).normal(size=(size, size)).cumsum(0).cumsum(1)
    terrain = xarray.DataArray(heights, dims=("y", "x"), attrs={"res": (30, 30)})
    measures = xrspatial.slope, xrspatial.aspect, xrspatial.mean
    return lambda: np.stack([measure(terrain).values for measure in measures])


def first():
    return prepare(50)()
