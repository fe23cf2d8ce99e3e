"""The two ways to install, each into a clean environment outside the checkout."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

ROOT = Path(__file__).parents[3]

MAIN_JOB = """
    import importlib.metadata, importlib.util, pickle, sys
    import tensorbuf as tb
    assert tb.library_path().startswith(sys.prefix)
    assert importlib.metadata.version("tensorbuf") == tb.__version__
    with tb.open("model.safetensors") as model:
        column = model["w"].T[1]
    half = pickle.loads(pickle.dumps(column.astype("bfloat16")))
    half[0] = 0.5
    print(half.tolist())
    print(importlib.util.find_spec("numpy") and half.numpy().dtype)
"""


def wheel():
    command = [ROOT / "bindings/python/dev.sh", "wheel"]
    return subprocess.check_output(command, text=True).splitlines()


def git_url():
    """Installs the last commit, not the working tree, and skips the slow optimizer."""
    unoptimized = "--config-settings=cmake.build-type=None"
    return [unoptimized, f"git+{ROOT.as_uri()}", "numpy", "ml_dtypes"]


@pytest.mark.parametrize(("packages", "numpy_dtype"), [(wheel, "None"), (git_url, "bfloat16")])
def test_the_main_job_runs_after_pip_install(packages, numpy_dtype, tmp_path, run_python):
    weights = {"w": np.arange(6, dtype="float32").reshape(3, 2)}
    safetensors.numpy.save_file(weights, tmp_path / "model.safetensors")
    python = tmp_path / "venv/bin/python"
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    install = [python, "-m", "pip", "install", "--quiet", "--no-compile", *packages()]
    subprocess.run(install, check=True, cwd=tmp_path)
    printed = run_python(MAIN_JOB, python=python, cwd=tmp_path)
    assert printed.splitlines() == ["[0.5, 3.0, 5.0]", numpy_dtype]
    for arguments in ("convert model.safetensors model.npz", "ls model.npz", "show model.npz w"):
        command = [python.with_name("tensorbuf"), *arguments.split()]
        printed = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert "range  0 to 5" in printed
