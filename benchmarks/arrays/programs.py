"""Programs as people write them with NumPy. Each keeps to what Numba can compile too."""

import numpy as np


def springs(x, v, pairs, steps):
    for _ in range(steps):
        for k in range(len(pairs)):
            i, j = pairs[k, 0], pairs[k, 1]
            d = x[j] - x[i]
            length = np.sqrt(np.sum(d * d))
            pull = 1e-3 * (length - 0.5) / length * d
            v[i] += pull
            v[j] -= pull
        x += 1e-2 * v
    return x


def conjugate_gradients(a, b, steps):
    x = np.zeros_like(b)
    r, p = b.copy(), b.copy()
    old = r @ r
    for _ in range(steps):
        q = a @ p
        step = old / (p @ q)
        x += step * p
        r -= step * q
        new = r @ r
        p = r + new / old * p
        old = new
    return x


def poisson(b, steps):
    """Conjugate gradients without a matrix, where each operation is short."""
    x, q = np.zeros_like(b), np.empty_like(b)
    r, p = b.copy(), b.copy()
    old = np.sum(r * r)
    for _ in range(steps):
        q[:] = 2.001 * p
        q[1:] -= p[:-1]
        q[:-1] -= p[1:]
        step = old / np.sum(p * q)
        x += step * p
        r -= step * q
        new = np.sum(r * r)
        p = r + new / old * p
        old = new
    return x


def heat(u, steps):
    for _ in range(steps):
        u[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
    return u


def log_likelihood(x, mean, width):
    return np.sum(-0.5 * ((x - mean) / width) ** 2 - np.log(width * np.sqrt(2 * np.pi)))


def logistic_regression(x, y, steps):
    weights = np.zeros(x.shape[1])
    for _ in range(steps):
        weights -= 0.1 * ((1 / (1 + np.exp(-(x @ weights))) - y) @ x) / len(y)
    return weights


def k_means(points, count, steps):
    centres = points[:count].copy()
    distances = np.empty((count, len(points)))
    for _ in range(steps):
        for k in range(count):
            distances[k] = np.sum((points - centres[k]) ** 2, axis=1)
        nearest = np.argmin(distances, axis=0)
        for k in range(count):
            members = points[nearest == k]
            centres[k] = np.sum(members, axis=0) / len(members)
    return centres


def outliers(x):
    kept = x[np.abs(x - np.mean(x)) < 2 * np.std(x)]
    return np.max(kept) - np.min(kept), np.cumsum(kept)[-1]


def ranks(x):
    order = np.argsort(x)
    return np.median(x), np.searchsorted(x[order], x[:1000]), np.diff(x[order]).max()


def problems(random):
    """Each program, with its arguments."""
    points, side = random.random((1000, 3)), random.random((1024, 1024))
    pairs = (np.arange(4000)[:, None] * [1, 1] + [0, 7]) % 1000
    features = random.normal(size=(20_000, 20))
    return {
        "3-element vectors in a loop": (springs, points, np.zeros_like(points), pairs, 2),
        "conjugate gradients, n = 1,024": (
            conjugate_gradients,
            side @ side.T / 1024 + np.eye(1024),
            random.random(1024),
            10,
        ),
        "the same without a matrix": (poisson, random.random(1024), 200),
        "heat equation, 500^2": (heat, random.random((500, 500)), 20),
        "log-likelihood, 1M": (log_likelihood, *(1 + random.random((3, 1_000_000)))),
        "logistic regression": (logistic_regression, features, 1.0 * (features[:, 0] > 0), 20),
        "k-means": (k_means, random.random((20_000, 4)), 8, 5),
        "masks and moments, 1M": (outliers, random.normal(size=1_000_000)),
        "sorting and searching, 200K": (ranks, random.random(200_000)),
    }
