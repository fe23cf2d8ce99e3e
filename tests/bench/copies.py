"""Races each copy against memcpy and the peers, after checking that their outputs agree."""

from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

import numpy as np
import report
from library import address, libc
from timing import race, seconds
from with_numpy import numpy_calls
from works import WORKS, aligned_array

COLUMNS = "Copy", "GB/s", "Of memcpy", "Best peer", "Its GB/s", "Times its speed"
SUMMARY_COLUMNS = "Copy", "GB/s", "Of memcpy", "Large", "Small", "Two threads"
# Each table's size and threads.
TABLES = {"large": ("large", 1), "small": ("small", 1), "threads": ("large", 2)}
SMALL_ROUNDS = 41


@dataclass(frozen=True)
class Speeds:
    """In GB/s, read plus written."""

    ours: float
    memcpy: float
    peer: float | None = None
    peer_name: str = ""


class Course:
    """One job's arrays, on which every contestant runs."""

    def __init__(self, work, size, long_rounds):
        self.name = work.name
        self.rounds = long_rounds if size == "large" else SMALL_ROUNDS
        self.job = job = work.job(size)
        next(numpy_calls(job))()
        self.expected = job.target.copy()
        self.traffic = job.source.nbytes + job.target.nbytes
        self.halves = [aligned_array([self.traffic // 2], np.uint8) for _ in range(2)]
        self.memcpy = partial(libc.memcpy, *map(address, self.halves), self.traffic // 2)

    def check(self, contestant, call):
        """Fails unless the call writes what NumPy does. Returns its seconds."""
        target = self.job.target
        libc.memset(address(target), 0x55, target.nbytes)
        time = seconds(call)
        bits = f"u{target.itemsize}"
        if np.array_equal(target.view(bits), self.expected.view(bits)):
            return time
        if contestant != "tensorbuf" and self.is_rounded_differently():
            return time
        raise SystemExit(f"bench: {self.name}: {contestant}'s output is not NumPy's")

    def is_rounded_differently(self):
        """A peer may fuse a multiply and an add, or round twice on the way down to a byte."""
        source, target = self.job.source, self.job.target
        if self.job.scales is not None:
            return np.allclose(target, self.expected, rtol=0, atol=1e-6)
        if source.itemsize > target.itemsize == 1:
            gaps = np.subtract(target.view(np.int8), self.expected.view(np.int8), dtype=np.int16)
            return np.abs(gaps).max() <= 1
        return False

    def contenders(self, peer_calls):
        """Checks every peer, and leaves out those so far behind that they would only take time."""
        trials = [(self.check(name, call), name, call) for name, call in peer_calls]
        limit = max(0.05, 2.5 * min(time for time, _, _ in trials))
        return [(name, call) for time, name, call in trials if time <= limit]

    def run(self, library, peers, threads):
        with ExitStack() as stack:
            ours = library.copier(stack, self.job, threads)
            self.check("tensorbuf", lambda: library.check(ours()))
            rivals = self.contenders(peers.calls(stack, self.job, threads)) if peers else []
            times = race([ours, self.memcpy, *(call for _, call in rivals)], self.rounds, threads)
        ours, memcpy, *theirs = (self.traffic / time / 1e9 for time in times)
        names = (name for name, _ in rivals)
        return Speeds(ours, memcpy, *max(zip(theirs, names, strict=True), default=()))


def peer_goal(table, work):
    return {"large": work.large, "small": work.small, "threads": report.LEVEL}[table]


def row(table, work, speeds):
    of_memcpy = speeds.ours / speeds.memcpy
    cells = [work.name, f"{speeds.ours:.1f}", f"{of_memcpy:.2f}"]
    verdicts = []
    if table == "large" and work.of_memcpy:
        verdicts.append(work.of_memcpy.judge(of_memcpy, " of memcpy"))
    if speeds.peer is None:
        return report.row([*cells, "", "", ""], verdicts)
    lead = speeds.ours / speeds.peer
    if goal := peer_goal(table, work):
        verdicts.append(goal.judge(lead, " times"))
    return report.row([*cells, speeds.peer_name, f"{speeds.peer:.1f}", f"{lead:.2f}"], verdicts)


def summary(results):
    """The manual's one table, from the speeds of each work in each of TABLES."""

    def cell(ratio, goal):
        return (
            f"**{ratio:.2f}** ({goal.bound:g})" if goal and ratio < goal.bound else f"{ratio:.2f}"
        )

    lines = [report.table_head(SUMMARY_COLUMNS)]
    for work in WORKS:
        speeds = results[work.name]
        large = speeds["large"]
        cells = [work.name, f"{large.ours:.1f}", cell(large.ours / large.memcpy, work.of_memcpy)]
        for table in TABLES:
            each = speeds.get(table)
            cells.append(cell(each.ours / each.peer, peer_goal(table, work)) if each else "")
        lines.append(report.table_line(cells))
    return "\n".join(lines)
