"""Measures the library against memcpy, malloc and its peers. A full run writes the docs' tables."""

import argparse
import re
from dataclasses import dataclass
from pathlib import Path

import chart
import copies
import holding
import report
import shapes
import sweep
from library import Library
from works import WORKS

DOCS = Path(__file__).resolve().parents[2] / "docs"
# Each other table's columns, and the functions that yield its rows.
MEASURED = {
    "sweep": (sweep.COLUMNS, {"random": sweep.rows}),
    "shapes": (shapes.COLUMNS, shapes.MEASURES),
    **{table: (holding.COLUMNS, measures) for table, measures in holding.TABLES.items()},
}


@dataclass(frozen=True)
class Context:
    build: Path
    programs: Path
    library: Library
    peers: object | None
    long_rounds: int  # of a measure that takes many milliseconds


def parse_arguments():
    parser = argparse.ArgumentParser("./dev bench", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--programs", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--quick", action="store_true", help="no peers, and fewer rounds")
    parser.add_argument(
        "filter",
        nargs="?",
        type=re.compile,
        help="a regular expression for TABLE/NAME, such as 'small/transpose' or 'calls/wrap'",
    )
    return parser.parse_args()


def load_peers(programs):
    from peers import Peers  # Only now, because a quick run has no PyTorch.

    return Peers(programs)


def measure_copies(context, wants):
    """Yields (table, work, speeds). The tables of one size share a work's arrays."""
    for size in "small", "large":
        for work in WORKS:
            tables = {
                table: threads
                for table, (table_size, threads) in copies.TABLES.items()
                if table_size == size and size in work.shapes and wants(table, work.name)
            }
            course = copies.Course(work, size, context.long_rounds) if tables else None
            for table, threads in tables.items():
                yield table, work, course.run(context.library, context.peers, threads)


def main():
    arguments = parse_arguments()
    build, programs = arguments.build.resolve(), arguments.programs.resolve()
    peers = None if arguments.quick else load_peers(programs)
    context = Context(build, programs, Library(build), peers, 3 if arguments.quick else 9)
    tables, results = {}, {}

    def wants(table, name):
        if arguments.filter:
            return arguments.filter.search(f"{table}/{name}")
        return peers or table != "threads"  # All of its targets are about peers.

    def add(table, columns, row):
        if table not in tables:
            tables[table] = [report.table_head([*columns, "Target"])]
            print(f"{table:8}", tables[table][0].splitlines()[0])
        tables[table].append(row)
        print(f"{table:8}", row, flush=True)

    for table, work, speeds in measure_copies(context, wants):
        add(table, copies.COLUMNS, copies.row(table, work, speeds))
        results.setdefault(work.name, {})[table] = speeds
    for table, (columns, measures) in MEASURED.items():
        for name, measure in measures.items():
            for row in measure(context) if wants(table, name) else ():
                add(table, columns, row)

    if not tables:
        raise SystemExit(f"bench: no TABLE/NAME matches '{arguments.filter.pattern}'")
    if peers and not arguments.filter:
        blocks = {table: "\n".join(tables[table]) for table in MEASURED}
        blocks["copies"] = copies.summary(results)
        charted = {work.name: results[work.name]["large"] for work in WORKS}
        report.fill_page(DOCS / "performance.md", blocks)
        (DOCS / "performance.svg").write_text(chart.draw(charted))
        print("wrote docs/performance.md and docs/performance.svg")


if __name__ == "__main__":
    main()
