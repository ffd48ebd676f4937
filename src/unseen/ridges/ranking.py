"""Which modes a summary and a report show."""

import numpy as np
import xarray as xr

MOST_SHOWN = 10  # As many as a reader takes in.


def strongest(data: xr.Dataset) -> list[int]:
    """Return, in order, the places of the modes that a summary and a report have room for."""
    energy = [
        np.hypot.reduce(amplitude[:: 1 + len(amplitude) // 5000].astype(float))
        for amplitude in data.amplitude.values
    ]
    return sorted(np.argsort(energy)[-MOST_SHOWN:].tolist())
