"""Cluster points by their density."""

import sklearn.cluster
import sklearn.neighbors
from sklearn.datasets import make_blobs

EDIT = "cluster_trees.py", "max_lambdas", "tree.lambda_val[n])", "2 * tree.lambda_val[n])"


def cluster(points):
    import fast_hdbscan

    return fast_hdbscan.HDBSCAN(min_cluster_size=10).fit(points).probabilities_


def first():
    return cluster(make_blobs(1000, random_state=0)[0])


def prepare():
    points, _ = make_blobs(50_000, 4, centers=20, random_state=0)
    return lambda: cluster(points)
