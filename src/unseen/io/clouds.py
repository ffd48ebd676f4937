"""Point clouds."""

from pathlib import Path

import numpy as np

from ..core.types import Floats, Ints

# LAS 1.4 asks for a coordinate system, as WKT, with point formats from 6 on. Ours is the sensor's own.
SENSOR_FRAME = (
    'LOCAL_CS["Sensor",LOCAL_DATUM["Sensor",10000],UNIT["metre",1],'
    'AXIS["Right",OTHER],AXIS["Ahead",OTHER],AXIS["Up",UP]]'
)


def write_las(path: Path, points: Floats, colours: Floats, pulse: Ints, extra: dict[str, Floats]) -> None:
    """Write points as LAS 1.4.

    Parameters
    ----------
    points
        Shape (n, 3), in metres from the sensor.
    colours
        Shape (n, 3), from 0 to 1.
    pulse
        Points with the same number are returns of one pulse.
    extra
        Further values for each point.
    """
    import laspy

    header = laspy.LasHeader(point_format=7, version="1.4")
    header.global_encoding.wkt = True
    header.vlrs.append(laspy.vlrs.known.WktCoordinateSystemVlr(SENSOR_FRAME))
    header.add_extra_dims([laspy.ExtraBytesParams(name, np.float32) for name in extra])
    if len(points):  # LAS stores whole numbers, so choose the finest step that reaches every point.
        header.offsets = points.min(axis=0)
        header.scales = np.full(3, 10 ** np.ceil(np.log10(max(np.ptp(points, axis=0).max(), 1) / 2e9)))
    cloud = laspy.LasData(header)
    cloud.x, cloud.y, cloud.z = points.T
    cloud.red, cloud.green, cloud.blue = np.round(65535 * colours.T).astype(np.uint16)
    cloud.intensity = np.round(65535 * colours.mean(axis=1)).astype(np.uint16)
    order = np.lexsort([np.linalg.norm(points, axis=1), pulse])
    cloud.return_number = (
        1 + np.argsort(order) - np.searchsorted(pulse[order], pulse)
    )  # The nearest is first.
    cloud.number_of_returns = np.bincount(pulse)[pulse]
    for name, values in extra.items():
        cloud[name] = values
    cloud.write(path)
