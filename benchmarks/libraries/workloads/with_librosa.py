"""Track the beats and the pitch of a melody, and align it with itself."""

import audioread
import decorator
import lazy_loader
import msgpack
import numpy as np
import pooch
import scipy.interpolate
import scipy.ndimage
import scipy.signal
import scipy.stats
import sklearn.cluster
import sklearn.decomposition
import soundfile
import soxr

RATE = 22_050
EDIT = "beat.py", "__dp_backtrack", "n = backlinks[n]", "n = backlinks[n] - 1"


def melody(notes):
    time = np.arange(RATE // 2) / RATE
    pitches = 220 * 2 ** (np.random.default_rng(0).integers(12, size=(notes, 1)) / 12)
    return (np.sin(2 * np.pi * pitches * time) * np.exp(-6 * time)).ravel().astype(np.float32)


def first():
    import librosa

    tempo, beats = librosa.beat.beat_track(y=melody(16), sr=RATE)
    return np.append(librosa.frames_to_time(beats, sr=RATE), tempo)


def prepare():
    import librosa

    sound = melody(80)

    def analyse():
        librosa.beat.beat_track(y=sound, sr=RATE)
        librosa.pyin(sound[: 8 * RATE], fmin=110, fmax=880, sr=RATE)
        features = librosa.feature.mfcc(y=sound, sr=RATE)
        librosa.sequence.dtw(features, features[:, ::-1])

    return analyse
