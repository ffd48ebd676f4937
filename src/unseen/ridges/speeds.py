"""Orders against the shaft's speed."""

import numpy as np
import pandas as pd
import xarray as xr

STEPS = 100  # Of speed, from the lowest to the highest.


def by_speed(data: xr.Dataset) -> pd.DataFrame:
    """Return each order's mean amplitude, the ends of its interval and its mean phase, in steps of rpm."""
    names = ["fundamental", "order", "amplitude", "amplitude_low", "amplitude_high", "phase"]
    thinned = data[names].isel(time=slice(None, None, 1 + data.sizes["time"] // 20_000))
    rows = thinned.to_dataframe(["mode", "time"]).dropna(subset="phase")
    # Without a rate there are no minutes, and speed stays in cycles per sample.
    speed = "rpm" if data.time.units == "s" else "cycles per sample"
    rows[speed] = rows.pop("fundamental").astype(float) * (60 if speed == "rpm" else 1)
    rows["phase"] = np.exp(1j * np.radians(rows["phase"].astype(float)))
    step = np.digitize(rows[speed], np.histogram_bin_edges(rows[speed], STEPS)[1:-1])
    means = rows.groupby([rows.pop("order"), step]).mean().reset_index("order").reset_index(drop=True)
    return means.assign(phase=np.angle(means["phase"], deg=True))[["order", speed, *names[2:]]]
