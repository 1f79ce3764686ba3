"""The first use of the example library, which must be on the path."""

import numpy as np
import smoothing

assert smoothing.moving_average(np.ones(64, np.float32)).tolist() == [1.0] * 64
