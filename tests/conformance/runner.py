"""The Python package's runner. cases.py describes the commands."""

import gc
import sys
from concurrent.futures import ThreadPoolExecutor

import tensorbuf as tb

held = {}


def items(word, kind=int):
    return [] if word == "-" else [kind(each) for each in word.split(",")]


def listed(values):
    return ",".join(map(str, values)) or "-"


def along(axis, key):
    axis = int(axis)
    return (..., key, *[slice(None)] * (-1 - axis)) if axis < 0 else (*[slice(None)] * axis, key)


def sliced(tensor, axis, start, count, step):
    stop = int(start) + int(count) * int(step)
    return held[tensor][along(axis, slice(int(start), stop if stop >= 0 else None, int(step)))]


def joined(join):
    return lambda names, axis, padding: join(
        items(names, held.get), int(axis), padding=held.get(padding)
    )


def through_buffer(storage):
    with tb.Buffer() as buffer:
        buffer.put(held[storage])
        return buffer.take()


def describe(name):
    t = held[name]
    access = "read-only" if t.readonly else "writable"
    return f"{t.dtype} {listed(t.shape)} {listed(t.strides)} {access}"


def fence(name, signal):
    held[signal], held[name] = tb.Fence.create()


def collect(_):
    gc.collect()
    return tb.memory_stats().live_handles


def storm(name, count):
    def is_lost(index):
        try:
            held[name].take(index)
        except IndexError as error:
            return f" is {index}," not in str(error)
        return True

    with ThreadPoolExecutor(64) as pool:
        return sum(pool.map(is_lost, range(1000, 1000 + 64 * int(count))))


MAKERS = {
    "new": lambda shape, values: tb.array(items(values, float)).reshape(items(shape)),
    "zeros": lambda dtype, shape: tb.zeros(items(shape), dtype),
    "strings": lambda texts: tb.array(texts.split(",")),
    "cast": lambda t, dtype, saturate: held[t].astype(dtype, saturate=saturate == "1"),
    "reshape": lambda t, shape: held[t].reshape(items(shape)),
    "broadcast": lambda t, shape: held[t].broadcast_to(items(shape)),
    "transpose": lambda t, axes: held[t].transpose(items(axes)),
    "slice": sliced,
    "index": lambda t, axis, index: held[t][along(axis, int(index))],
    "bitcast": lambda t, dtype: held[t].view(dtype),
    "raw": lambda t: held[t].raw_view(),
    "take": lambda t, ids, axis: held[t].take(held[ids], int(axis)),
    "stack": joined(tb.stack),
    "concatenate": joined(tb.concatenate),
    "quantize": lambda t, scales, zeros, axis: held[t].with_quantization(
        tb.Quantization(items(scales, float), items(zeros), axis=int(axis))
    ),
    "open": tb.open,
    "get": lambda file, name: held[file][name],
    "storage": lambda t: held[t].storage,
    "buffer": through_buffer,
    "over": lambda s, dtype, shape, at: tb.Tensor.from_storage(
        held[s], items(shape), dtype, offset=int(at)
    ),
    "dlpack": lambda t: tb.from_dlpack(held[t]),
    "retain": lambda t: tb.Tensor.retain(held[t].handle),
}
OTHERS = {
    "describe": describe,
    "values": lambda t: listed(held[t].astype("float64").reshape(-1).tolist()),
    "texts": lambda t: b",".join(held[t].tolist()).decode(),
    "scales": lambda t: listed(held[t].quantization.scales),
    "bytes": lambda s: listed(tb.asarray(held[s]).tobytes()),
    "copy": lambda to, source: held[to].copy_from(held[source]),
    "keys": lambda file: listed(held[file]),
    "metadata": lambda file, key: held[file].metadata[key],
    "save": lambda path, name, t, dtype, key, value: tb.save(
        path, {name: held[t]}, {key: value}, dtype=dtype
    ),
    "fence": fence,
    "succeed": lambda signal: held[signal].succeed(),
    "fail": lambda signal, message: held[signal].fail(RuntimeError(message)),
    "done": lambda name: int(held[name].done),
    "wait": lambda name: held[name].wait(),
    "close": lambda name: held[name].close(),
    "drop": lambda name: held.clear() if name == "*" else held.__delitem__(name),
    "collect": collect,
    "storm": storm,
}

for line in sys.stdin:
    command, *words = line.split()
    try:
        if command in MAKERS:
            held[words[0]], result = MAKERS[command](*words[1:]), None
        else:
            result = OTHERS[command](*words)
        print("ok", "" if result is None else result, flush=True)
    except Exception as error:
        print("error", type(error).__name__, error, flush=True)
