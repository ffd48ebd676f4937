"""The depth and colour of a room, from about six signal photons a pixel."""

import numpy as np

from unseen import lidar

scan, truth = lidar.simulate((64, 64), msc=5.7, sbr=1.4)
result = lidar.reconstruct(scan, truth.irf.values)

print(result)
print("median error in bins:", np.nanmedian(abs(result.data.depth - truth.depth)))
result.export("room")
