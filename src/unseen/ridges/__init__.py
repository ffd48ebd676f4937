"""The modes of a noisy signal, and their frequencies."""

from .baselines.published import Tracker, pseudo_bayes
from .calls.methods import events
from .decomposition.methods import decompose
from .orders.methods import harmonics
from .reading import read
from .recording import Recording
from .result import Result
from .simulation import rqf, simulate
from .timefreq.spectrogram import istft, stft
from .tracking.fundamental import pitch
from .tracking.methods import track

__all__ = [
    "Recording",
    "Result",
    "Tracker",
    "decompose",
    "events",
    "harmonics",
    "istft",
    "pitch",
    "pseudo_bayes",
    "read",
    "rqf",
    "simulate",
    "stft",
    "track",
]
