"""EDF and BDF files, as clinics and sleep laboratories record them."""

import warnings
from pathlib import Path

from ..core.errors import InputError, parsing
from ..core.files import readable
from .arrays import Variable

SUFFIXES = (".edf", ".bdf")
RECORD_COUNT = slice(236, 244)  # Its place in the header. It is -1 until the recorder closes the file.


def list_signals(path: Path) -> list[Variable]:
    """Return each signal, in its physical unit. Its rate is the attribute `rate`."""
    import edfio

    with readable(path).open("rb") as stream:
        header = stream.read(256)
    with parsing("an EDF or BDF file"), warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # edfio only warns of missing records.
        read = edfio.read_bdf if header[0] == 255 else edfio.read_edf
        file = read(path, header_encoding="latin-1")
        if file.num_data_records < int(header[RECORD_COUNT]):
            raise InputError("The file is truncated: it holds fewer records than its header declares.")
        if not file.is_continuous:
            raise InputError("The recording has breaks (EDF+D). Export one unbroken stretch.")
        return [
            Variable(
                signal.label,
                (signal.samples_per_data_record * file.num_data_records,),
                8,
                lambda signal=signal: signal.data,  # type: ignore[misc]
                attributes={"rate": signal.sampling_frequency},
            )
            for signal in file.signals
        ]
