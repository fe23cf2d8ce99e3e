"""Handing a shared tensor to another process through a queue, against torch.multiprocessing."""

import multiprocessing
import statistics
import time

import tensorbuf as tb
import torch
import torch.multiprocessing

MEBIBYTES = 1, 16, 256, 1024
WARM_UP, ROUNDS = 20, 300
RATIO_GOAL = 0.5
# "Does not grow", less the noise between equal runs.
GROWTH_GOAL = 1.2


def receive(tensors, answers):
    """Answers with the time at which it had the tensor, and then with its last element."""
    while (tensor := tensors.get()) is not None:
        received = time.perf_counter()
        last = tensor[-1].tolist()
        del tensor
        answers.put((received, last))


def shared_pair(mebibytes):
    count = mebibytes << 20
    return {
        "tensorbuf": tb.zeros(count, "uint8", shared=True),
        "torch": torch.zeros(count, dtype=torch.uint8).share_memory_(),
    }


def measure(tensors, answers):
    """The median microseconds for each (size, library), all of which take turns."""
    cases = {(size, name): t for size in MEBIBYTES for name, t in shared_pair(size).items()}
    times = {case: [] for case in cases}
    for turn in range(WARM_UP + ROUNDS):
        for case, tensor in cases.items():
            tensor[-1] = turn % 256
            # Let the last hand-over's clean-up end, so that no case pays for another's.
            time.sleep(0.001)
            sent = time.perf_counter()  # CLOCK_MONOTONIC, which all processes share
            tensors.put(tensor)
            received, last = answers.get()
            assert last == turn % 256
            times[case].append(received - sent)
    return {case: statistics.median(each[WARM_UP:]) * 1e6 for case, each in times.items()}


def verdict(is_met):
    return "met" if is_met else "MISSED"


def main():
    context = multiprocessing.get_context("fork")
    tensors, answers = context.Queue(), context.SimpleQueue()
    # Started first, so that it inherits none of the memory.
    receiver = context.Process(target=receive, args=(tensors, answers), daemon=True)
    receiver.start()
    medians = measure(tensors, answers)
    tensors.put(None)
    receiver.join()

    print(f"From put() to get()'s return, in microseconds; PyTorch {torch.__version__}")
    print(f"{'MiB':>5} {'tensorbuf':>10} {'torch':>8} {'ratio':>6}  at most {RATIO_GOAL}")
    for size in MEBIBYTES:
        ours, theirs = medians[size, "tensorbuf"], medians[size, "torch"]
        ratio = ours / theirs
        print(f"{size:5} {ours:10.0f} {theirs:8.0f} {ratio:6.2f}  {verdict(ratio <= RATIO_GOAL)}")
    growth = medians[MEBIBYTES[-1], "tensorbuf"] / medians[MEBIBYTES[0], "tensorbuf"]
    print(
        f"largest to smallest {growth:.2f}, at most {GROWTH_GOAL}: {verdict(growth <= GROWTH_GOAL)}"
    )


if __name__ == "__main__":
    main()
