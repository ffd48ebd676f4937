import os
import subprocess
import sys


def test_telemetry_is_off_before_onnxruntime_is_imported(tmp_path):
    (tmp_path / "onnxruntime.py").write_text("import os, sys; sys.exit(os.environ['ORT_DISABLE_TELEMETRY'])")
    probe = "from unseen.core.networks import run_network; run_network('unseen', 'any.onnx')"
    environment = os.environ | {"ORT_DISABLE_TELEMETRY": "0", "PYTHONPATH": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", probe], env=environment, capture_output=True, text=True)
    assert done.stderr == "1\n"
