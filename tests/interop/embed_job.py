"""Runs COMMAND... WEIGHTS MODEL in an empty folder, and holds what it prints against NumPy.

The command must look up four rows of a real model's embeddings, have ONNX Runtime average them, and
print that as JSON and then the live handles. Its environment does not lead to a checkout.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from safetensors import safe_open

HINTS = ("LD_", "TENSORBUF")
MEAN = """
<ir_version: 10, opset_import: ["" : 17]>
average (float[n, 384] rows) => (float[384] mean) {
  mean = ReduceMean <axes = [0], keepdims = 0> (rows)
}
"""

weights = hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", "model.safetensors")
table = safe_open(weights, "np").get_tensor("embeddings.word_embeddings.weight")
environment = {name: value for name, value in os.environ.items() if not name.startswith(HINTS)}
with tempfile.TemporaryDirectory(prefix="embed job ") as folder:
    model = Path(folder, "mean.onnx")
    onnx.save(onnx.parser.parse_model(MEAN), model)
    printed = subprocess.check_output([*sys.argv[1:], weights, model], cwd=folder, env=environment)
mean, live = printed.decode().splitlines()
np.testing.assert_allclose(json.loads(mean), table[[101, 7592, 2088, 102]].mean(0), atol=1e-7)
assert live == "0 live handles", live
