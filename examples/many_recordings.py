"""Follow the tone in each of several recordings, on two processes. A second run skips them all."""

from pathlib import Path

import numpy as np

from unseen import batch, ridges

if __name__ == "__main__":  # Each worker imports this file.
    rng, time = np.random.default_rng(0), np.arange(2000) / 1000
    inputs = [Path(f"tone_{place}.npy") for place in range(3)]
    for path, hertz in zip(inputs, (48, 50, 53), strict=True):
        np.save(path, np.cos(2 * np.pi * hertz * time) + rng.normal(size=len(time)))

    analysis = batch.Analysis(ridges.read, ridges.track, {"rate": 1000}, {"band": (30, 70)})
    with batch.Processes(2) as pool:
        table = batch.run(analysis, inputs, "tones", executor=pool)
    print(table[["input", "status", "mode_1_frequency (Hz)"]])
