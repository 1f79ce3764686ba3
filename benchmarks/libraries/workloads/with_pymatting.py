"""Cut a disc out of its background: an alpha matte, and then the foreground."""

import numpy as np
import PIL.Image
import scipy.ndimage
import scipy.sparse.linalg

EDIT = (
    "foreground/estimate_foreground_ml.py",
    "_resize_nearest",
    "= src[y_src, x_src]",
    "= src[y_src, x_src] / 2",
)


def picture(size):
    y, x = np.mgrid[-1 : 1 : size * 1j, -1 : 1 : size * 1j]
    radius = np.hypot(x, y)
    alpha = np.clip((0.6 - radius) * 8, 0, 1)[..., None]
    noise = np.random.default_rng(0).random((size, size, 3))
    image = 0.9 * (alpha * [0.9, 0.4, 0.1] + (1 - alpha) * [0.1, 0.5, 0.8]) + 0.1 * noise
    return image, np.select([radius < 0.35, radius > 0.75], [1.0, 0.0], 0.5)


def cut_out(image, trimap):
    import pymatting

    alpha = pymatting.estimate_alpha_cf(image, trimap)
    return pymatting.stack_images(pymatting.estimate_foreground_ml(image, alpha), alpha)


def first():
    return cut_out(*picture(64))


def prepare():
    image, trimap = picture(400)
    return lambda: cut_out(image, trimap)
