"""GPT-2 to bfloat16, against PyTorch with safetensors: bench_convert.py FOLDER_FOR_OUTPUTS."""

import filecmp
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import convert_with_pytorch
import safetensors
import tensorbuf as tb
import torch
from huggingface_hub import hf_hub_download

MODEL = "openai-community/gpt2"
ROUNDS = 7
SPEEDUP_GOAL = 2
MEBIBYTES_GOAL = 64


def seconds(*jobs):
    """Each (call, output)'s median time. Rounds alternate, and each starts with a quiet disk."""

    def once(call, output):
        output.unlink(missing_ok=True)
        os.sync()
        start = time.perf_counter()
        call()
        return time.perf_counter() - start

    rounds = [[once(*job) for job in jobs] for _ in range(ROUNDS)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def peak_private_mebibytes(command):
    """The kernel keeps no peak of RssAnon, so this samples it every millisecond."""
    samples = []
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        status = Path(f"/proc/{process.pid}/status")
        while process.poll() is None:
            samples += map(int, re.findall(r"RssAnon:\s*(\d+) kB", status.read_text()))
            time.sleep(0.001)
    assert process.returncode == 0, command
    return max(samples) / 1024


def print_row(what, ours, theirs, is_met):
    verdict = "met" if is_met else "MISSED"
    print(f"{what:44} {ours:9.2f} {theirs:8.2f} {theirs / ours:6.1f}  {verdict}")


def compare(source, ours, theirs):
    our_command = [Path(sys.executable).with_name("tensorbuf"), "convert", source, ours]
    our_command += ["--dtype", "bfloat16"]
    their_command = [sys.executable, convert_with_pytorch.__file__, source, theirs]

    def run(command):
        return lambda: subprocess.run(command, check=True, capture_output=True)

    def our_call():
        with tb.open(source) as file:
            tb.save(ours, file, file.metadata, dtype="bfloat16")

    def their_call():
        convert_with_pytorch.to_bfloat16(source, theirs)

    def their_durable_call():
        their_call()
        with theirs.open("rb") as file:
            os.fsync(file.fileno())

    def time_row(what, our_job, their_job):
        our_time, their_time = seconds((our_job, ours), (their_job, theirs))
        if not filecmp.cmp(ours, theirs, shallow=False):
            sys.exit(f"{what}: the outputs differ")
        print_row(what, our_time, their_time, their_time >= SPEEDUP_GOAL * our_time)

    peaks = [peak_private_mebibytes(command) for command in (our_command, their_command)]
    print_row("peak private memory, MiB", *peaks, peaks[0] < MEBIBYTES_GOAL)
    time_row("whole process, s", run(our_command), run(their_command))
    time_row("in process, s; only ours waits for the disk", our_call, their_call)
    time_row("in process, s; both wait for the disk", our_call, their_durable_call)
    print("The outputs are equal, byte for byte.")


def main(parent):
    source = hf_hub_download(MODEL, "model.safetensors")
    print(f"{MODEL}, PyTorch {torch.__version__}, safetensors {safetensors.__version__}")
    print(f"Goals: under {MEBIBYTES_GOAL} MiB, and {SPEEDUP_GOAL} times as fast")
    print(f"{'':44} tensorbuf  PyTorch  ratio")
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        compare(source, Path(folder, "ours.safetensors"), Path(folder, "theirs.safetensors"))


if __name__ == "__main__":
    main(sys.argv[1])
