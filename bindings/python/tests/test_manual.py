"""The manual's Python sessions, its program for multiprocessing, and its commands."""

import doctest
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]


def blocks(page, language):
    return "\n".join(re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M))


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "pycon")], ids=lambda page: page.name
)
def test_the_examples_print_what_the_manual_says(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    test = doctest.DocTestParser().get_doctest(blocks(page, "pycon"), {}, page.name, str(page), 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test)
    assert attempted > 0 and failed == 0


def test_the_multiprocessing_program_runs(tmp_path):
    (tmp_path / "program.py").write_text(blocks(DOCS / "python-elsewhere.md", "python"))
    printed = subprocess.check_output([sys.executable, "program.py"], cwd=tmp_path, text=True)
    assert printed == "[[0.0, 0.0], [1.0, 1.0], [2.0, 2.0]]\n"


def test_the_commands_print_what_the_manual_says(tmp_path, run_python):
    page = DOCS / "command.md"
    run_python(blocks(page, "python"), cwd=tmp_path)
    _, *examples = blocks(page, "console").split("$ ")
    assert examples
    for example in examples:
        line, _, expected = example.partition("\n")
        command = [sys.executable, "-m", *line.split()]
        shown = subprocess.check_output(command, cwd=tmp_path, stderr=subprocess.STDOUT, text=True)
        assert shown.strip() == expected.strip()
