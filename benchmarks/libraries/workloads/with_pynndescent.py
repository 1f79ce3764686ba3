"""Index points, and find the approximate neighbours of others."""

import numpy as np
import sklearn.neighbors
import sklearn.preprocessing
from sklearn.datasets import make_blobs

EDIT = "distances.py", "squared_euclidean", "return result", "return result + result"


def search(count):
    from pynndescent import NNDescent

    points = make_blobs(count, 32, centers=20, random_state=0)[0].astype(np.float32)
    index = NNDescent(points[count // 10 :], random_state=0)
    _, distances = index.query(points[: count // 10], k=15)
    return distances


def first():
    return search(1000)


def prepare():
    return lambda: search(20_000)
