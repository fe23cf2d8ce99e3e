"""`tensorbuf verify`."""

from __future__ import annotations

import json
from collections.abc import Iterator

from .._file import File
from .._inspect import Finding, verify
from .terminal import columns, format_count, format_error, printable


class Verdict:
    def __init__(self, file: File) -> None:
        self._count = len(file)
        self._findings = verify(file)
        self._notes = file.notes
        self.status = int(bool(self._findings))

    def as_table(self) -> Iterator[str]:
        rows = [
            (printable(key) or '""', _problem(finding)) for key, finding in self._findings.items()
        ]
        if rows:
            yield from columns([("NAME", "PROBLEM"), *rows], "<")
        yield from self._notes
        summary = f"{len(rows)} with a problem" if rows else "no damage, NaN or infinity"
        yield f"{format_count(self._count, 'tensor')}: {summary}"

    def as_json(self) -> Iterator[str]:
        problems = [
            {"name": key, "error": format_error(finding.error)}
            if finding.error
            else {
                "name": key,
                "nan_count": finding.nan_count,
                "infinity_count": finding.infinity_count,
            }
            for key, finding in self._findings.items()
        ]
        yield json.dumps(
            {
                "ok": not problems,
                "tensor_count": self._count,
                "problems": problems,
                "notes": self._notes,
            }
        )


def _problem(finding: Finding) -> str:
    if finding.error:
        return format_error(finding.error)
    counts = (finding.nan_count, "NaN", ""), (finding.infinity_count, "infinity", "infinities")
    return ", ".join(format_count(*count) for count in counts if count[0])
