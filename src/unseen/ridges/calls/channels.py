"""Which channel holds each call."""

import numpy as np
import xarray as xr

from ...core.types import Ints
from ..recording import Recording


def loudest_channels(calls: xr.Dataset, recording: Recording) -> Ints:
    """Return, by the file's numbering, the channel with the most power in each call's time and band."""
    numbers = np.array(recording.in_file.channels or range(recording.channels.shape[1]))
    loudest = np.zeros(calls.sizes["event"], int)
    if len(numbers) > 1:
        spans = (np.c_[calls.start, calls.stop] - recording.start) * recording.clock
        bands = np.c_[calls.frequency_min, calls.frequency_max] / recording.clock
        for call, ((start, stop), (low, high)) in enumerate(
            zip(spans.clip(0).astype(int), bands, strict=True)
        ):
            part = np.nan_to_num(recording.channels[start : stop + 1])
            frequency, step = np.fft.fftfreq(len(part)), 1 / len(part)
            spectrum = np.fft.fft(part, axis=0)[(frequency > low - step) & (frequency < high + step)]
            loudest[call] = np.sum(abs(spectrum) ** 2, axis=0).argmax()
    return np.asarray(numbers[loudest])
