"""The measurement: samples at an even rate."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import numeric
from ..core.errors import InputError, check_positive
from ..core.files import Source
from ..core.limits import check_limit
from ..core.threads import spans
from ..core.types import Samples

FEWEST = 32  # A shorter recording holds too few cycles and too few frames to follow anything.
MOST_CHANNELS = 64
Band = tuple[float, float]


class InFile(NamedTuple):
    """How a sound editor sees the file that a recording came from."""

    origin: float = 0.0  # The time of the file's first sample.
    expansion: float = 1.0  # The true rate over the one in its header.
    channels: tuple[int, ...] = ()  # Those that were read, if not all.


@dataclass(init=False, eq=False, repr=False)
class Recording:
    """A signal, real or complex, at any scale.

    Parameters
    ----------
    samples
        Shape (time,) or (time, channel). NaN marks a missing sample.
    rate
        Samples a second. Without it, time is in samples and frequency in cycles per sample.
    start
        The time of the first sample.
    notes
        What was assumed on the way here. Results repeat these.
    source, in_file
        Set by `read`: the file's name and hash, and where in it the samples lie.
    """

    samples: Samples
    rate: float | None
    start: float
    missing: int
    notes: tuple[str, ...]
    source: Source
    in_file: InFile

    def __init__(
        self,
        samples: ArrayLike,
        rate: float | None = None,
        *,
        start: float = 0.0,
        notes: tuple[str, ...] = (),
        source: Source | None = None,
        in_file: InFile | None = None,
    ) -> None:
        check_positive(rate=rate)
        samples = numeric("samples", samples, allow_complex=True)
        if samples.ndim not in (1, 2) or (samples.ndim == 2 and not 0 < samples.shape[1] <= MOST_CHANNELS):
            raise InputError(
                f"The samples have shape {samples.shape}. Give (time,) or (time, channel), "
                f"with at most {MOST_CHANNELS} channels."
            )
        if len(samples) < FEWEST:
            raise InputError(
                f"The recording is too short: it has {len(samples)} samples, and needs {FEWEST}."
            )
        check_limit("samples", samples.size)
        self.samples = (
            samples
            if samples.dtype.char in "fdFD"
            else samples.astype(np.result_type(samples, 1.0, np.float32))
        )
        self.missing = 0
        for span in spans(len(samples), 1 << 20):  # In pieces, since an hour of sound fills memory already.
            if (infinite := np.isinf(samples[span])).any():
                raise InputError(f"Sample {span.start + np.argwhere(infinite)[0, 0]} is infinite.")
            self.missing += int(np.isnan(samples[span]).sum())
        if samples.size - self.missing < FEWEST:
            raise InputError(f"Only {samples.size - self.missing} samples are numbers, and the rest are NaN.")
        self.rate = None if rate is None else float(rate)
        self.start, self.notes, self.source = float(start), notes, source or Source()
        self.in_file = in_file or InFile()

    def __len__(self) -> int:
        return len(self.samples)

    def __repr__(self) -> str:
        rate = f"at {self.rate:g} Hz" if self.rate else "with no rate"
        return f"Recording of {len(self):,} samples in {self.channels.shape[1]} channel(s), {rate}"

    @property
    def channels(self) -> Samples:
        """The samples as (time, channel)."""
        return self.samples.reshape(len(self), -1)

    @property
    def is_real(self) -> bool:
        return not np.iscomplexobj(self.samples)

    @property
    def clock(self) -> float:
        """Samples in one unit of time."""
        return self.rate or 1.0

    @property
    def units(self) -> tuple[str, str]:
        """Of time and of frequency."""
        return ("s", "Hz") if self.rate else ("samples", "cycles per sample")

    def single(self) -> Samples:
        """Return the only channel."""
        if (count := self.channels.shape[1]) > 1 and np.any(self.channels != self.channels[:, :1]):
            raise InputError(
                f"There are {count} channels, and this method takes one. Choose it with --channel."
            )
        return self.channels[:, 0]

    def in_cycles(self, band: Band | None) -> Band:
        """Return a band in cycles per sample. None is the whole spectrum."""
        lowest = 0.0 if self.is_real else -0.5
        if band is None:
            return lowest, 0.5
        if np.shape(band) != (2,) or not max(band[0], lowest * self.clock) < min(band[1], self.clock / 2):
            raise InputError(
                f"band is {band}; it must be (low, high), within {lowest * self.clock:g} to "
                f"{self.clock / 2:g} {self.units[1]}."
            )
        return max(band[0] / self.clock, lowest), min(band[1] / self.clock, 0.5)


def checked(recording: Recording) -> Recording:
    if not isinstance(recording, Recording):
        raise InputError("Give a Recording: ridges.read(path), or ridges.Recording(samples, rate).")
    return recording
