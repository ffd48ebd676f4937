"""The measurement: samples at an even rate."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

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


class Sliceable(Protocol):
    """Samples that can be had a stretch at a time: an array, or a file that is too long to hold."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype[Any]: ...

    def __len__(self) -> int: ...

    def __getitem__(self, span: slice, /) -> Samples: ...


@dataclass(frozen=True)
class OnDisk:
    """A span of a sound file, of which `read` decodes any part."""

    read: Callable[[slice], Samples]
    span: range
    count: int  # Of channels.
    dtype = np.dtype(np.float32)

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.span), self.count

    def __len__(self) -> int:
        return len(self.span)

    def __getitem__(self, part: slice) -> Samples:
        return self.read(slice(self.span[part].start, self.span[part].stop))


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

    stored: Sliceable  # The samples as (time, channel). Those of a long file stay on disk.
    rate: float | None
    start: float
    missing: int
    notes: tuple[str, ...]
    source: Source
    in_file: InFile

    def __init__(
        self,
        samples: ArrayLike | OnDisk,
        rate: float | None = None,
        *,
        start: float = 0.0,
        notes: tuple[str, ...] = (),
        source: Source | None = None,
        in_file: InFile | None = None,
    ) -> None:
        check_positive(rate=rate)
        if not isinstance(samples, OnDisk):
            samples = numeric("samples", samples, allow_complex=True)
            if samples.dtype.char not in "fdFD":
                samples = samples.astype(np.result_type(samples, 1.0, np.float32))
        if len(samples.shape) not in (1, 2) or not all(
            0 < count <= MOST_CHANNELS for count in samples.shape[1:]
        ):
            raise InputError(
                f"The samples have shape {samples.shape}. Give (time,) or (time, channel), "
                f"with at most {MOST_CHANNELS} channels."
            )
        if len(samples) < FEWEST:
            raise InputError(
                f"The recording is too short: it has {len(samples)} samples, and needs {FEWEST}."
            )
        check_limit("samples", size := math.prod(samples.shape))
        if isinstance(samples, OnDisk):
            self.stored = samples
        else:
            self.samples, self.stored = samples, samples.reshape(len(samples), -1)
        self.missing = 0
        for span in spans(len(samples), 1 << 20):  # In pieces, since an hour of sound fills memory already.
            if (infinite := np.isinf(part := samples[span])).any():
                raise InputError(f"Sample {span.start + np.argwhere(infinite)[0, 0]} is infinite.")
            self.missing += int(np.isnan(part).sum())
        if size - self.missing < FEWEST:
            raise InputError(f"Only {size - self.missing} samples are numbers, and the rest are NaN.")
        self.rate = None if rate is None else float(rate)
        self.start, self.notes, self.source = float(start), notes, source or Source()
        self.in_file = in_file or InFile()

    def __len__(self) -> int:
        return len(self.stored)

    def __repr__(self) -> str:
        rate = f"at {self.rate:g} Hz" if self.rate else "with no rate"
        return f"Recording of {len(self):,} samples in {self.stored.shape[1]} channel(s), {rate}"

    @cached_property
    def samples(self) -> Samples:
        """Shape (time,) or (time, channel)."""
        whole = self.stored[:]
        return whole[:, 0] if whole.shape[1] == 1 else whole

    @property
    def channels(self) -> Samples:
        """The samples as (time, channel)."""
        return self.samples.reshape(len(self), -1)

    @property
    def is_real(self) -> bool:
        return bool(self.stored.dtype.kind != "c")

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
