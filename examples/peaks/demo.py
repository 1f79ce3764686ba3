"""Use the library as its users do. The build records this script."""

import numpy as np
import peaks

time = np.arange(1000)
signal = 2 + np.sin(time / 50) + 0.1 * np.sin(time * 2.3)
smoothed = peaks.smooth(signal, 0.1)
positions = peaks.find_peaks(smoothed, 100)
print(positions.tolist(), peaks.decibels(smoothed[positions]).round(1).tolist())
