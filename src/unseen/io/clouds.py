"""Point clouds."""

from pathlib import Path

import numpy as np

from ..core.types import Floats


def write_las(path: Path, points: Floats, colours: Floats, extra: dict[str, Floats]) -> None:
    """Write points, (n, 3) in metres, with colours in [0, 1] and further values for each, as LAS 1.4."""
    import laspy

    header = laspy.LasHeader(point_format=7, version="1.4")
    header.add_extra_dims([laspy.ExtraBytesParams(name, np.float32) for name in extra])
    if len(points):  # LAS stores whole numbers, so choose the finest step that reaches every point.
        header.offsets = points.min(axis=0)
        header.scales = np.full(3, 10 ** np.ceil(np.log10(max(np.ptp(points, axis=0).max(), 1) / 2e9)))
    cloud = laspy.LasData(header)
    cloud.x, cloud.y, cloud.z = points.T
    cloud.red, cloud.green, cloud.blue = np.round(65535 * colours.T).astype(np.uint16)
    cloud.intensity = np.round(65535 * colours.mean(axis=1)).astype(np.uint16)
    for name, values in extra.items():
        cloud[name] = values
    cloud.write(path)
