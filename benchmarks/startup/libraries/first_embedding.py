"""Embed 300 points with umap-learn."""

import own_timers

own_timers.time_numba()

import numpy as np  # noqa: E402
import umap  # noqa: E402

points = np.random.default_rng(0).normal(size=(300, 8))
print(umap.UMAP(n_epochs=20).fit_transform(points).shape)
