"""Rows with targets, and their tables in Markdown."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Goal:
    """A ratio to reach, or with `at_most`, to stay within."""

    bound: float
    word: str = ""
    at_most: bool = False

    def judge(self, ratio, unit=""):
        """The goal in words, and whether the ratio meets it."""
        if self.at_most:
            return f"at most {self.bound:g}{unit}", ratio <= self.bound
        return self.word or f"{self.bound:g}{unit}", ratio >= self.bound


LEVEL = Goal(0.95, "level")
AHEAD = Goal(1, "ahead")


def row(cells, verdicts):
    """The cells, then the targets. One that is missed is in bold."""
    targets = "; ".join(words if met else f"**{words}: missed**" for words, met in verdicts)
    return table_line([*cells, targets])


def table_line(cells):
    return f"| {' | '.join(cells)} |".replace("|  ", "| ")


def table_head(columns):
    return table_line(columns) + "\n" + "|---" * len(columns) + "|"


def duration(seconds):
    units = ("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9)
    unit, size = next((pair for pair in units if abs(seconds) >= pair[1]), units[-1])
    value = seconds / size
    return f"{value:.{0 if abs(value) >= 10 else 1}f} {unit}"


def fill_page(path, blocks):
    """Puts each block between the page's `<!-- NAME -->` and the next `<!-- end -->`."""
    text = path.read_text()
    for name, block in blocks.items():
        between = re.search(rf"<!-- {name} -->\n(.*?)<!-- end -->", text, re.DOTALL)
        if not between:
            raise SystemExit(f"bench: {path} has no markers for '{name}'")
        text = f"{text[: between.start(1)]}\n{block}\n\n{text[between.end(1) :]}"
    path.write_text(text)
