"""The cost of the package's most frequent calls, as ratios to a peer's in the same run."""

import statistics
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np
import safetensors.numpy
import tensorbuf as tb

ROUNDS = 101
# Our statement, the peer's, the calls in a round, and the highest ratio that we aim for.
CASES = [
    ('tb.empty((4, 4), "float32")', 'np.empty((4, 4), "float32")', 10_000, 1.0),
    ("np.from_dlpack(tensor)", "np.from_dlpack(array)", 10_000, 1.5),
    ("tb.array(rows)", "np.stack(rows)", 10, 1.0),
    ("tb.stack(rows)", "np.stack(rows)", 10, 1.0),
    ("table.take(ids)", "embeddings.take(ids, 0)", 10, 1.05),
    ("tb.open(model)[bias].numpy()", 'safe_open(model, "np").get_tensor(bias)', 20, 1 / 3),
    ("tb.open(model)[weight].numpy()", 'safe_open(model, "np").get_tensor(weight)', 20, 1 / 3),
]


def save_model(path: Path) -> dict[str, str]:
    """Saves 300 tensors. The peer copies the one that it gets, so two sizes are named."""
    names = [f"model.layers.{layer}.self_attn.q_proj" for layer in range(300)]
    tensors = {name: np.ones(768, "float32") for name in names}
    bias, weight = names[150:152]
    safetensors.numpy.save_file({**tensors, weight: np.ones((768, 768), "float32")}, path)
    return {"model": str(path), "bias": bias, "weight": weight}


def nanoseconds(names: dict[str, object], calls: int, *statements: str) -> list[float]:
    """Each statement's median time. Rounds alternate, so that noise falls on all alike."""
    timers = [
        timeit.Timer(statement, timer=time.thread_time, globals=names) for statement in statements
    ]
    rounds = [[timer.timeit(calls) for timer in timers] for _ in range(ROUNDS)]
    return [statistics.median(times) / calls * 1e9 for times in zip(*rounds, strict=True)]


def main(model: Path) -> None:
    array = np.zeros((4, 4), "float32")
    names = {"np": np, "tb": tb, "array": array, "tensor": tb.array(array)}
    embeddings = np.ones((30522, 384), "float32")
    ids = np.random.default_rng(0).integers(len(embeddings), size=1024)
    names |= {"embeddings": embeddings, "table": tb.asarray(embeddings), "ids": ids}
    names |= {"rows": list(embeddings[ids])}
    names |= {"safe_open": safetensors.safe_open, **save_model(model)}
    print(f"against NumPy {np.__version__} and safetensors {safetensors.__version__}")
    print(f"{'':30} {'ns':>7} {'peer':>7} {'ratio':>6}  goal")
    for ours, theirs, calls, goal in CASES:
        our_time, their_time = nanoseconds(names, calls, ours, theirs)
        ratio = our_time / their_time
        verdict = "met" if ratio <= goal else "MISSED"
        print(f"{ours:30} {our_time:7.0f} {their_time:7.0f} {ratio:6.2f}  {goal:.2f} {verdict}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder, "model.safetensors"))
