"""How much volume do elongated drops hold? Compare the fit, and the sphere rule, with the truth."""

import numpy as np

from unseen import particles

outlines, axes = particles.simulate(1000, length_mean=200, length_sd=60, aspect_mu=0.65)
result = particles.fit(outlines, body="prolate")

print(result.summary.loc["mean_volume", ["estimate", "low", "high", "sphere_rule"]])
print("truth", np.mean(np.pi / 6 * axes.prod(axis=1)))
result.report("droplets.html")
