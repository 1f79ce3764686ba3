"""Embed pictures of digits in the plane."""

import scipy.optimize
import sklearn.decomposition
import sklearn.manifold
import sklearn.neighbors
import tqdm.auto
from sklearn.datasets import load_digits

PICTURES = load_digits().data
EDIT = "layouts.py", "clip", "return val", "return val / 2"


def embed(pictures, **options):
    import umap

    return umap.UMAP(**options).fit_transform(pictures)


def first():
    return embed(PICTURES[:300], random_state=0, n_jobs=1)


def prepare():
    return lambda: embed(PICTURES)
