"""What every package must answer: commands, each with its result. NumPy gives the values.

A runner reads a command from each line, and answers with a line: `ok` and any result, or `error`,
the code and the message. Words are apart by spaces, a list's items by commas, and `-` is none. A
command that makes an object first names it. A step with no result expects a bare `ok`.
"""

from dataclasses import dataclass

import ml_dtypes
import numpy as np
from safetensors.numpy import load_file, save_file


@dataclass
class Fails:
    code: str
    words: str = ""


def listed(values):
    return ",".join(map(str, np.ravel(values).tolist())) or "-"


def made(name, array):
    """The steps that make a tensor like the array."""
    yield f"new wide {listed(array.shape)} {listed(array.astype('float64'))}"
    yield f"cast {name} wide {array.dtype} 0"
    yield "close wide"


def holds(name, array, access="writable"):
    strides = [stride // array.itemsize for stride in array.strides]
    yield f"describe {name}", f"{array.dtype} {listed(array.shape)} {listed(strides)} {access}"
    yield f"values {name}", array


TABLE = np.arange(24, dtype="float32").reshape(2, 3, 4) - 5.5
ROWS = TABLE.reshape(6, 4)


def types():
    values = np.array([0, 1, 2.5, 7])
    names = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 bfloat16"
    for dtype in [*names.split(), "float8_e4m3fn"]:
        yield from made("t", values.astype(getattr(ml_dtypes, dtype, dtype)))
        yield from holds("t", values.astype(getattr(ml_dtypes, dtype, dtype)))
        yield "close t"
    yield "zeros z int16 2,1"
    yield from holds("z", np.zeros((2, 1), "int16"))
    yield "zeros scalar float64 -"
    yield from holds("scalar", np.zeros(()))
    yield "zeros empty float32 0"
    yield "values empty", np.zeros(0)
    yield "zeros huge float32 1073741824,1073741824,1073741824", Fails("INVALID_ARGUMENT")


def casts():
    values = np.array([-300, 1.5, 70000])
    yield from made("t", values)
    yield "cast clamped t float16 1"
    yield "values clamped", values.clip(max=np.finfo("float16").max)
    yield from made("whole", values.astype("int32"))
    yield "cast wrapped whole uint8 0"
    yield "values wrapped", values.astype("int32").astype("uint8")
    yield "zeros rows int32 2,3"
    yield "copy rows t"
    yield "values rows", np.broadcast_to(values.astype("int32"), (2, 3))
    yield "copy t rows", Fails("INVALID_ARGUMENT", "[2, 3]")


def views():
    yield from made("t", TABLE)
    for command, expected in [
        ("reshape v t 6,4", ROWS),
        ("transpose v t 2,0,-2", TABLE.transpose(2, 0, 1)),
        ("slice v t -1 3 2 -2", TABLE[..., 3::-2]),
        ("index v t 1 2", TABLE[:, 2]),
        ("bitcast v t uint16", TABLE.view("uint16")),
    ]:
        yield command
        yield from holds("v", expected)
        yield "close v"
    yield "broadcast wide t 2,2,3,4"
    yield from holds("wide", np.broadcast_to(TABLE, (2, 2, 3, 4)), "read-only")
    yield "copy wide t", Fails("FAILED_PRECONDITION", "read-only")
    yield "transpose turned t 2,1,0"
    yield "reshape v turned 24", Fails("FAILED_PRECONDITION")
    yield "reshape v t 5", Fails("INVALID_ARGUMENT")
    yield "index v t 0 2", Fails("OUT_OF_RANGE")


def batches():
    ids = np.array([[5, 0], [-1, 2]], "int32")
    yield from made("t", ROWS)
    yield from made("ids", ids)
    yield "take rows t ids 0"
    yield from holds("rows", ROWS.take(ids, 0))
    yield "take columns t ids 1", Fails("OUT_OF_RANGE", "indices[0, 0] is 5")
    yield "concatenate joined t,t 1 -"
    yield from holds("joined", np.hstack([ROWS, ROWS]))
    yield from made("short", ROWS[:2, :3])
    yield "stack ragged t,short 0 -", Fails("INVALID_ARGUMENT", "pad")
    yield "new nine - 9"
    yield "stack ragged t,short 0 nine"
    yield from holds(
        "ragged", np.stack([ROWS, np.pad(ROWS[:2, :3], [(0, 4), (0, 1)], constant_values=9)])
    )


def strings():
    yield "strings t a,é€,,z"
    yield "slice reversed t 0 3 4 -1"
    yield "close t"
    yield "texts reversed", "z,,é€,a"
    yield "cast numbers reversed float32 0", Fails("INVALID_ARGUMENT", "string")


def quantization():
    scales, zeros = np.float32([[0.5], [4]]), np.array([[1], [-2]])
    values = np.float32([[1.3, -70, 0], [9, 2, 600]])
    integers = (np.rint(values / scales) + zeros).clip(-128, 127).astype("int8")
    yield "zeros plain int8 2,3"
    yield f"quantize q plain {listed(scales)} {listed(zeros)} 0"
    yield "close plain"
    yield from made("t", values)
    yield "copy q t"
    yield "values q", (integers - zeros) * scales
    yield "raw stored q"
    yield from holds("stored", integers)
    yield "index row q 0 1"
    yield "scales row", scales[1]
    yield "dlpack lost q", Fails("FAILED_PRECONDITION", "quantization")


def files():
    save_file({"é": TABLE, "b": np.arange(3)}, "théirs.safetensors", {"note": "sé"})
    yield "open f théirs.safetensors"
    yield "keys f", "b,é"
    yield "metadata f note", "sé"
    yield "get t f é"
    yield "get u f missing", Fails("NOT_FOUND", "missing")
    yield "close f"
    yield from holds("t", TABLE, "read-only")
    yield "copy t t", Fails("FAILED_PRECONDITION", "read-only")
    yield "save ours.safetensors w t float16 key valué"
    yield lambda: np.testing.assert_array_equal(
        load_file("ours.safetensors")["w"], TABLE.astype("e"), strict=True
    )
    yield "open ours ours.safetensors"
    yield "metadata ours key", "valué"
    yield "new large 1 70000"
    yield "save spoiled.safetensors w large float16 key value", Fails("OUT_OF_RANGE", "70000")
    yield "open f missing.npy", Fails("NOT_FOUND", "missing.npy")
    np.arange(99).tofile("noise.bin")
    yield "open f noise.bin", Fails("DATA_LOSS", "noise.bin")


def storages():
    values = np.array([1, 258, 3], "uint16")
    yield from made("t", values)
    yield "storage s t"
    yield "buffer moved s"
    yield "close t"
    yield "close s"
    yield "bytes moved", values.view("uint8")
    yield "over misaligned moved uint16 2 1"
    yield from holds("misaligned", values.view("uint8")[1:5].view("uint16"), "read-only")
    yield "over outside moved uint16 3 1", Fails("OUT_OF_RANGE")


def exchange():
    yield from made("t", ROWS)
    yield "transpose turned t 1,0"
    yield "dlpack imported turned"
    yield "retain shared imported"
    yield from ("close t", "close turned", "close imported")
    yield from holds("shared", ROWS.T)


def fences():
    yield from ("fence first a", "fence second b", "fence third c")
    yield "done first", "0"
    yield from ("succeed a", "fail b unlucky", "close c")
    yield "done first", "1"
    yield "wait first"
    yield "wait second", Fails("UNKNOWN", "unlucky")
    yield "wait third", Fails("ABORTED")


def collection():
    yield from made("t", TABLE)
    yield from ("index row t 0 1", "storage s t", "drop t", "drop s")
    yield "collect 1", "1"
    yield "values row", TABLE[1]


def storm():
    """64 threads each take rows from 1000 on, and count the errors that do not name their own."""
    yield from made("t", ROWS)
    yield "storm t 300", "0"


# After each, the runner drops what is left, and nothing may stay live.
CASES = [
    types,
    casts,
    views,
    batches,
    strings,
    quantization,
    files,
    storages,
    exchange,
    fences,
    collection,
    storm,
]
