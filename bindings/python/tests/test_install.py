"""The ways to install, each into a clean environment outside the checkout."""

import email
import os
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

ROOT = Path(__file__).parents[3]

MAIN_JOB = """
import ctypes, importlib.metadata, importlib.util, pickle, sys
import tensorbuf as tb
plugin, source, result = sys.argv[1:]
assert tb.library_path().startswith(sys.prefix)
assert importlib.metadata.version("tensorbuf") == tb.__version__

with tb.open(source, allow_copy=False) as model:
    weights = model["w"]
with weights, tb.from_dlpack(weights) as shared:
    assert shared.address == weights.address and tb.memory_stats().allocated_bytes == 0
    tb.save(result, {"w": pickle.loads(pickle.dumps(shared.T.astype("float16")))})

# The plugin names libtensorbuf.so.1, and has no path to find it on.
make_tensor = ctypes.CDLL(plugin).MakeTensor
make_tensor.restype = ctypes.c_uint64
with tb.Tensor.adopt(make_tensor()) as made:
    assert made.tolist() == [1.5, -2]
    print(importlib.util.find_spec("numpy") and made.astype("bfloat16").numpy().dtype)
assert tb.memory_stats().live_handles == tb.memory_stats().live_storages == 0
"""


def output(*command, **options):
    return subprocess.check_output(command, text=True, **options)


@pytest.fixture(scope="module")
def repaired_wheel(tmp_path_factory):
    """With no patcher, auditwheel fails if the wheel needs a library that manylinux lacks."""
    folder = tmp_path_factory.mktemp("wheelhouse")
    wheel = output(ROOT / "bindings/python/dev.sh", "wheel").strip()
    output(sys.executable, "-m", "auditwheel", "repair", "--patcher=none", "-w", folder, wheel)
    (repaired,) = folder.glob("tensorbuf-*-manylinux_*.whl")
    return repaired


def check_installation(folder, packages, plugin, numpy_dtype):
    scripts = folder / "a venv/bin"
    output(sys.executable, "-m", "venv", "--without-pip", scripts.parent)
    pip = [sys.executable, "-m", "pip", "--python", scripts / "python"]
    output(*pip, "install", "--quiet", "--no-compile", *packages, cwd=folder)

    job = [scripts / "python", "-c", MAIN_JOB, plugin]
    assert output(sys.executable, ROOT / "tests/install/main_job.py", *job).strip() == numpy_dtype

    weights = np.arange(6, dtype="float32").reshape(3, 2)
    safetensors.numpy.save_file({"w": weights}, folder / "model.safetensors")
    for arguments in (
        "convert model.safetensors a.npz --dtype float16",
        "ls a.npz",
        "show a.npz w",
    ):
        command = [scripts / "tensorbuf", *arguments.split()]
        printed = output(*command, cwd=folder, env={"PATH": os.defpath})
    assert "range  0 to 5" in printed
    with np.load(folder / "a.npz") as saved:
        np.testing.assert_array_equal(saved["w"], weights.astype("float16"), strict=True)


def test_the_main_job_runs_from_the_repaired_wheel(tmp_path, repaired_wheel, plugin):
    check_installation(tmp_path, ["--no-index", repaired_wheel], plugin, "None")


def test_the_main_job_runs_from_a_git_url(tmp_path, plugin):
    """Installs the last commit, not the working tree, and skips the slow optimizer."""
    unoptimized = "--config-settings=cmake.build-type=None"
    packages = [unoptimized, f"git+{ROOT.as_uri()}", "numpy", "ml_dtypes"]
    check_installation(tmp_path, packages, plugin, "bfloat16")


def test_the_wheel_carries_the_licence_and_the_readme(repaired_wheel):
    (info,) = (path for path in zipfile.Path(repaired_wheel).iterdir() if "dist-info" in path.name)
    metadata = email.message_from_string((info / "METADATA").read_text("utf-8"))
    assert metadata["License-Expression"] == "Apache-2.0"
    assert (info / "licenses/LICENSE").read_bytes() == (ROOT / "LICENSE").read_bytes()
    assert metadata.get_payload().strip() == (ROOT / "README.md").read_text("utf-8").strip()


def test_the_sdist_holds_the_tree_that_a_git_url_builds(tmp_path):
    script = "import sys, scikit_build_core.build as backend; backend.build_sdist(sys.argv[1])"
    output(sys.executable, "-c", script, tmp_path, cwd=ROOT)
    (sdist,) = tmp_path.glob("*.tar.gz")
    with tarfile.open(sdist) as archive:
        packed = {name.partition("/")[2] for name in archive.getnames()}
    listed = output("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    assert packed == {"PKG-INFO", *(name for name in listed.splitlines() if (ROOT / name).exists())}
