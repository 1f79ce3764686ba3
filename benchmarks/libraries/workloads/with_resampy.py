"""Change the sampling rate of a signal."""

import importlib.resources
import zipfile

import numpy as np

EDIT = "interpn.py", "_resample_loop", "weight * x[n - i]", "2 * weight * x[n - i]"


def tone(seconds, rate):
    return np.sin(2 * np.pi * 440 * np.arange(seconds * rate) / rate).astype(np.float32)


def first():
    import resampy

    return resampy.resample(tone(1, 22_050), 22_050, 11_025)


def prepare():
    import resampy

    stereo = np.stack([tone(10, 44_100)] * 2)
    return lambda: resampy.resample(stereo, 44_100, 16_000)
