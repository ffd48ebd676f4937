"""The modes of a noisy signal, and their frequencies."""

from .published import Tracker, pseudo_bayes
from .reading import read
from .recording import Recording
from .result import Result
from .simulation import rqf, simulate
from .spectrogram import istft, stft

__all__ = ["Recording", "Result", "Tracker", "istft", "pseudo_bayes", "read", "rqf", "simulate", "stft"]
