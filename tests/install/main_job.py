"""Runs COMMAND... FROM TO in an empty folder, and holds what it saves against NumPy.

The command must save FROM's tensor "w" in TO, transposed and as float16. Its environment has
nothing that could lead it to a checkout's library or package.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

HINTS = ("LD_", "TENSORBUF", "PYTHON", "CLASSPATH")

weights = np.random.default_rng(1).standard_normal((67, 129), dtype="float32")
environment = {name: value for name, value in os.environ.items() if not name.startswith(HINTS)}
with tempfile.TemporaryDirectory(prefix="main job ") as folder:
    source, result = Path(folder, "model.npz"), Path(folder, "half.npz")
    np.savez(source, bias=np.ones(3), w=weights)
    subprocess.run([*sys.argv[1:], source, result], check=True, cwd=folder, env=environment)
    with np.load(result) as saved:
        np.testing.assert_array_equal(saved["w"], weights.T.astype("float16"), strict=True)
