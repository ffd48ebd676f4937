"""Named arrays from NumPy, MATLAB, HDF5 and netCDF files. Nothing is ever unpickled."""

from pathlib import Path

from ...core.errors import UnknownFormatError, parsing
from ...core.files import readable
from .hdf5 import hdf5_variables
from .matlab import matlab_variables
from .netcdf import classic_netcdf_variables
from .npy import npy_variables, npz_variables
from .variables import Variable, choose

__all__ = ["SUFFIXES", "Variable", "choose", "list_variables"]

SUFFIXES = (".npy", ".npz", ".mat", ".h5", ".hdf5", ".hdf", ".he5", ".nc", ".nc4", ".cdf")
_BY_FIRST_BYTES = {
    b"\x93NUMPY": npy_variables,
    b"PK": npz_variables,
    b"MATLAB": matlab_variables,
    b"CDF": classic_netcdf_variables,
    b"\x89HDF": hdf5_variables,
}
# These share their names' endings with formats that we read.
_NOT_READ = {b"\x0e\x03\x13\x01": "HDF4", b"\xcd\xf3\0\1": "NASA's CDF", b"\xcd\xf2\x60\2": "NASA's CDF"}


def list_variables(path: Path) -> list[Variable]:
    """Return the arrays that a file holds. Its first bytes tell its format, whatever its name says."""
    with readable(path).open("rb") as stream:
        start = stream.read(8)
    if other := _NOT_READ.get(start[:4]):
        raise UnknownFormatError(f"This is {other}, a format that is not read here.")
    # MATLAB 4 has no mark, and HDF5's may come after a block of the user's.
    unmarked = matlab_variables if path.suffix.lower() == ".mat" else hdf5_variables
    lister = next((lister for mark, lister in _BY_FIRST_BYTES.items() if start.startswith(mark)), unmarked)
    with parsing(f"a {path.suffix.lower()} file"):
        return list(lister(path))
