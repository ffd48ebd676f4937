"""Names for the kinds of array and path that signatures use."""

from os import PathLike
from typing import Any, TypeAlias

from numpy.typing import NDArray

# The names tell the reader what an array holds. The precision is left open: both are in use.
Floats: TypeAlias = NDArray[Any]
Ints: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[Any]
Samples: TypeAlias = NDArray[Any]  # Real or complex.
Box: TypeAlias = tuple[int, int, int, int]  # Left, top, width and height, in pixels.
AnyPath: TypeAlias = str | PathLike[str]
