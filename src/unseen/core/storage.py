"""The result file: an xarray DataTree in netCDF-4."""

import io
import json
import threading
from pathlib import Path
from typing import Any

import h5netcdf
import numpy as np
import pandas as pd
import xarray as xr

from .diagnostics import Diagnostic
from .errors import InputError, about, parsing
from .files import Source, readable
from .outputs import write_whole
from .runs import Run, Runs, is_scattered
from .types import AnyPath, Samples
from .version import __version__

FORMAT = 1
CHUNK = 8192  # A unit of cost: values of a scattered array that are stored together.
INSTRUMENTS = ("particles", "lidar", "ridges")


def write(path: AnyPath, instrument: str, fields: dict[str, Any], **extra: str) -> None:
    """Store a result's fields. Attributes hold only numbers and text, so the rest goes in as JSON."""
    record = {
        "format": FORMAT,
        "version": __version__,
        "instrument": instrument,
        "method": fields["method"],
        "settings": json.dumps(fields["settings"]),
        "diagnostics": json.dumps(fields["diagnostics"]),
        "diagnostic_codes": json.dumps([vars(diagnostic) for diagnostic in fields["diagnostics"]]),
        "input_name": fields["source"].name,
        "input_sha256": fields["source"].digest,
    }
    table = fields["summary"]
    summary = xr.Dataset(
        {name: ("quantity", np.array(column.tolist())) for name, column in table.items()},
        {"quantity": np.array(table.index.tolist())},
    )
    groups = {"/": xr.Dataset(attrs=record | extra), "summary": summary, "data": fields["data"]}
    if fields["posterior"] is not None:
        groups["posterior"] = fields["posterior"]
    # HDF5 does not recover from a full disk, so the file is built in memory.
    content = io.BytesIO()
    with h5netcdf.File(content, "w") as file:
        for name, group in groups.items():
            scattered = {key: Runs.of(array) for key, array in group.items() if is_scattered(array)}
            dense = group.drop_vars(scattered)
            # Mostly blank arrays are compressed. Noise is not worth it.
            sparse = {
                key: {"zlib": True, "complevel": 1}
                for key, array in dense.items()
                if _is_sparse(array.values)
            }
            # xarray's own writer would take a cluster-wide lock on a dask worker, and fail to name it.
            store = xr.backends.H5NetCDFStore(file, None if name == "/" else name, "w", lock=threading.Lock())
            dense.dump_to_store(store, encoding=sparse)
            for key, runs in scattered.items():
                _write_runs(file, group[key], runs)
    write_whole(path, content.getbuffer())


def _write_runs(file: h5netcdf.File, array: xr.DataArray, runs: Runs) -> None:
    """HDF5 gives no room to chunks that are never written, and any reader sees them as blank."""
    chunks, blank = (1, min(CHUNK, runs.shape[1])), np.array(runs.blank, runs.dtype)
    stored = file["data"].create_variable(
        array.name,
        array.dims,
        runs.dtype,
        chunks=chunks,
        compression="gzip",
        compression_opts=1,
        fillvalue=blank if np.isnan(blank) else None,
    )
    stored.attrs.update(array.attrs)
    spans = []
    for row, start, values in runs.runs:
        stored[row, start : start + len(values)] = values
        spans.append((row, start, start + len(values)))
    index = file.groups["runs"] if "runs" in file.groups else file.create_group("runs")
    index.attrs[array.name] = json.dumps([runs.blank, spans])


def _read_runs(array: xr.DataArray, index: str) -> xr.Variable:
    blank, spans = json.loads(index)
    runs = [Run(row, start, array.variable[row, start:stop].values) for row, start, stop in spans]
    rows, columns = array.shape
    return Runs((rows, columns), array.dtype, blank, runs).as_variable(
        tuple(map(str, array.dims)), array.attrs
    )


def _is_sparse(values: Samples) -> bool:
    return bool(
        values.size > 1000
        and values.dtype.kind in "fc"
        and np.mean(~(abs(values.flat[:: 1 + values.size // 9973]) > 0)) > 0.6
    )


def read_record(path: AnyPath) -> dict[str, Any]:
    """Return what a result file says of itself, without reading its arrays."""
    with about(Path(path).name):
        with parsing("a result"), xr.open_dataset(readable(path), engine="h5netcdf") as root:
            record = dict(root.attrs)
        if isinstance(record.get("format"), np.integer) and record["format"] > FORMAT:
            raise InputError(
                f"It is in format {record['format']}, written by unseen {record.get('version')}. "
                f"This is unseen {__version__}, which reads up to format {FORMAT}. Upgrade unseen."
            )
        if record.get("instrument") not in INSTRUMENTS:
            raise InputError("This is not a result of unseen.")
    return record


def diagnostics_of(record: dict[str, Any]) -> tuple[Diagnostic, ...]:
    """Return a record's diagnostics. Those stored without codes are notes."""
    texts = json.loads(record["diagnostics"])
    codes = json.loads(record.get("diagnostic_codes", "null")) or [{}] * len(texts)
    return tuple(Diagnostic(text, **labels) for text, labels in zip(texts, codes, strict=True))


def read_summary(path: AnyPath) -> pd.DataFrame:
    group = xr.load_dataset(path, engine="h5netcdf", group="summary")
    index = pd.Index(group["quantity"].values.tolist(), name="quantity")
    return pd.DataFrame({name: column.values.tolist() for name, column in group.items()}, index)


def read(path: AnyPath) -> tuple[str, dict[str, Any]]:
    """Return the instrument's name and the fields of its result."""
    record = read_record(path)
    with about(Path(path).name), parsing("a result"):
        with xr.open_datatree(path, engine="h5netcdf", decode_timedelta=False, decode_times=False) as tree:
            groups = {name: node.to_dataset() for name, node in tree.children.items()}
            index = groups.pop("runs", xr.Dataset()).attrs
            scattered = {key: _read_runs(groups["data"][key], spans) for key, spans in index.items()}
            groups = {name: group.drop_vars(index, errors="ignore").load() for name, group in groups.items()}
            groups["data"] = groups["data"].assign(scattered)
        return record["instrument"], {
            "method": record["method"],
            "summary": read_summary(path),
            "data": groups["data"],
            "posterior": groups.get("posterior"),
            "diagnostics": diagnostics_of(record),
            "settings": json.loads(record["settings"]),
            "source": Source(record["input_name"], record["input_sha256"]),
        }
