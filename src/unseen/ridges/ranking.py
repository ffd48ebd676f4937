"""Which modes a summary and a report show."""

import numpy as np
import xarray as xr

MOST_SHOWN = 10  # As many as a reader takes in.


def strongest(data: xr.Dataset) -> list[int]:
    """Return, in order, the places of the modes that a summary and a report have room for."""
    thinned = data.amplitude.variable[:, :: 1 + data.sizes["time"] // 5000].values
    energy = np.hypot.reduce(thinned.astype(float), axis=1)
    return sorted(np.argsort(energy)[-MOST_SHOWN:].tolist())
