"""Find the peaks of a noisy signal. This library is written for Numba, and knows no prelit."""

from peaks.signals import decibels, find_peaks, smooth

__all__ = ["decibels", "find_peaks", "smooth"]
