"""The modes of a noisy signal, and their frequencies."""

from .decomposition import decompose
from .orders import harmonics
from .published import Tracker, pseudo_bayes
from .reading import read
from .recording import Recording
from .result import Result
from .simulation import rqf, simulate
from .spectrogram import istft, stft
from .tracking import track

__all__ = [
    "Recording",
    "Result",
    "Tracker",
    "decompose",
    "harmonics",
    "istft",
    "pseudo_bayes",
    "read",
    "rqf",
    "simulate",
    "stft",
    "track",
]
