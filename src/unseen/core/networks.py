"""The one place where onnxruntime is imported."""

import os
from functools import cache
from importlib.resources import files
from typing import Any

from .types import Floats


def run_network(package: str, weights: str, *inputs: Floats) -> list[Floats]:
    """Run a network that ships in a package, on one thread. Callers run their tiles side by side."""
    session = _session(package, weights)
    named = {slot.name: values for slot, values in zip(session.get_inputs(), inputs, strict=True)}
    return list(session.run(None, named))


@cache
def _session(package: str, weights: str) -> Any:
    # Its Privacy.md: unless this is set before it starts, it keeps a device ID and uploads events.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # Windows' own tracing does not read that variable.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    # Patterns would keep a block for every shape. The arena stays on: without it, the heap fragments.
    options.enable_mem_pattern = False
    content = files(package).joinpath(weights).read_bytes()
    return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
