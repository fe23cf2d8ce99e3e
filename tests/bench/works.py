"""The copies that are measured, their arrays and their targets."""

import math
from dataclasses import dataclass, field

import ml_dtypes  # noqa: F401 - gives NumPy the names of its types
import numpy as np
from report import AHEAD, LEVEL, Goal

LARGE, SMALL = (8192, 8192), (256, 256)
TO_NCHW, TO_NHWC = (0, 3, 1, 2), (0, 2, 3, 1)
IMAGE_MEANS, IMAGE_DEVIATIONS = np.float32([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])


@dataclass(frozen=True)
class Job:
    """Copy `source`, which may be a transposed view, into the row-major `target`."""

    source: np.ndarray
    target: np.ndarray
    # Each of these broadcasts along axis 0.
    steps: np.ndarray | None = None  # the scales of the int8 side, whose zero point is 0
    scales: np.ndarray | None = None
    biases: np.ndarray | None = None


@dataclass(frozen=True)
class Work:
    name: str
    types: tuple[str, str]
    shapes: dict[str, tuple[int, ...]] = field(
        default_factory=lambda: {"large": LARGE, "small": SMALL}
    )
    axes: tuple[int, ...] = (0, 1)
    per_channel: bool = False
    normalizes: bool = False
    # Speeds to reach: when large, against memcpy and the best peer; when small, the best peer.
    of_memcpy: Goal | None = None
    large: Goal | None = None
    small: Goal | None = None

    def job(self, size):
        source = random_array(self.shapes[size], self.types[0]).transpose(self.axes)
        target = aligned_array(source.shape, self.types[1])
        if self.normalizes:
            scales, biases = 1 / (255 * IMAGE_DEVIATIONS), -IMAGE_MEANS / IMAGE_DEVIATIONS
            return Job(source, target, None, scales.reshape(3, 1, 1), biases.reshape(3, 1, 1))
        if "int8" in self.types:
            count = len(source) if self.per_channel else 1
            return Job(source, target, np.linspace([0.02], [0.04], count, dtype=np.float32))
        return Job(source, target)


def aligned_array(shape, dtype):
    """Aligned to a cache line, with every page touched."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    block = np.ones(size + 63, np.uint8)
    start = -block.ctypes.data % 64
    return block[start : start + size].view(dtype).reshape(shape)


def random_array(shape, dtype):
    """Normal floats or uniform integers, which repeat with a prime period to be quick to make."""
    array = aligned_array(shape, dtype)
    period = min(array.size, 1_000_003)
    generator = np.random.default_rng(0)
    if array.dtype.kind in "iu":
        values = generator.integers(256, size=period).astype(dtype)
    else:
        values = generator.standard_normal(period, np.float32).astype(dtype)
    for start in range(0, array.size, period):
        array.reshape(-1)[start : start + period] = values[: array.size - start]
    return array


def casts():
    def cast(types, **goals):
        return Work(" to ".join(types), types, **goals)

    level = {"of_memcpy": Goal(0.8), "large": LEVEL, "small": LEVEL}
    for dtype in "float16", "bfloat16":
        yield cast(("float32", dtype), **level)
        yield cast((dtype, "float32"), **level)
    yield cast(("uint8", "float32"), **level)
    for dtype in "float8_e4m3fn", "float8_e5m2":
        for types in ("float32", dtype), (dtype, "float32"):
            yield cast(types, of_memcpy=Goal(0.9), small=Goal(3))


def quantizations():
    for verb, types in ("quantize", ("float32", "int8")), ("dequantize", ("int8", "float32")):
        for unit in "tensor", "channel":
            name = f"{verb} int8, per {unit}"
            yield Work(name, types, per_channel=unit == "channel", of_memcpy=Goal(0.9), small=LEVEL)


def transposes():
    even = {"large": (4096, 4096), "small": SMALL}
    odd = {"large": (4099, 4093), "small": (259, 253)}
    for dtype, of_memcpy in ("float32", 0.8), ("uint8", 0.7):
        goals = {"of_memcpy": Goal(of_memcpy), "large": Goal(1.5), "small": AHEAD}
        yield Work(f"transpose {dtype}", (dtype, dtype), even, (1, 0), **goals)
        yield Work(f"transpose {dtype}, odd sizes", (dtype, dtype), odd, (1, 0), **goals)
    goals = {"of_memcpy": Goal(0.6), "small": AHEAD}
    yield Work("transpose float32 to float16", ("float32", "float16"), even, (1, 0), **goals)


def channel_orders():
    three = {"large": (446, 224, 224, 3), "small": (1, 148, 148, 3)}
    many = {"large": (334, 56, 56, 64), "small": (1, 32, 32, 64)}
    for channels, nhwc, of_memcpy in (3, three, 0.9), (64, many, 0.6):
        nchw = {size: tuple(shape[axis] for axis in TO_NCHW) for size, shape in nhwc.items()}
        goals = {"of_memcpy": Goal(of_memcpy), "small": AHEAD}
        for dtype in "uint8", "float32":
            what = f"{channels} channels, {dtype}"
            yield Work(f"NHWC to NCHW, {what}", (dtype, dtype), nhwc, TO_NCHW, **goals)
            yield Work(f"NCHW to NHWC, {what}", (dtype, dtype), nchw, TO_NHWC, **goals)


IMAGE = Work(
    "1080p image to normalized CHW",
    ("uint8", "float32"),
    {"large": (1080, 1920, 3)},
    (2, 0, 1),
    normalizes=True,
    large=Goal(3),
)
WORKS = (*casts(), *quantizations(), *transposes(), *channel_orders(), IMAGE)
