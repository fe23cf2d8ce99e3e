"""Each block of code in the manual is run, or is an excerpt of a program that is."""

import subprocess
import sys
import textwrap

import numpy as np
import pytest
from pages import PAGES, REFERENCE, ROOT, blocks, links, name_of
from safetensors.numpy import load_file

# test_builds.py runs those that build against tensorbuf.
NOT_PROGRAMS = {"cmake", "console", "meson", "sh", "text", "toml", "xml"}

SUFFIXES = {
    "c": {".c", ".h"},
    "cpp": {".cc"},
    "csharp": {".cs"},
    "go": {".go"},
    "java": {".java"},
    "lua": {".lua"},
    "python": {".py"},
    "rust": {".rs"},
}

# The folders all of whose programs some test runs.
PROGRAMS = [
    "bindings-smoke",
    "bindings/dotnet/Tests",
    "bindings/go",
    "bindings/java/example",
    "docs/examples",
    "tests/freeze",
    "tests/install",
    "tests/plugins",
]

# The blocks that the packages' own tests run where they stand.
RUN_IN_PLACE = {
    "pycon": ["*.md"],
    "python": ["docs/command.md", "docs/python-elsewhere.md"],
    "java": ["docs/java.md"],
    "js": ["docs/node.md"],
    "rust": ["docs/rust.md"],
}

BLOCKS = [
    pytest.param(page, language, text, id=f"{name_of(page)}:{line}")
    for page in PAGES
    if page.parent != REFERENCE
    for language, text, line in blocks(page)
    if language not in NOT_PROGRAMS
    and not any(page.match(pattern) for pattern in RUN_IN_PLACE.get(language, []))
]


def is_excerpt(text, program):
    """Whole lines, in a row. They may be indented less."""
    lines, count = program.read_text().splitlines(keepends=True), text.count("\n")
    runs = ("".join(lines[start : start + count]) for start in range(len(lines)))
    return textwrap.dedent(text) in map(textwrap.dedent, runs)


@pytest.mark.parametrize(("page", "language", "text"), BLOCKS)
def test_a_block_quotes_a_tested_program_that_its_page_links_to(page, language, text):
    assert language in SUFFIXES, "name the block's language; prose and output are `text`"
    programs = [
        file
        for file, _ in links(page)
        if file.suffix in SUFFIXES[language]
        and any(file.is_relative_to(ROOT / folder) for folder in PROGRAMS)
    ]
    assert any(is_excerpt(text, program) for program in programs), list(map(name_of, programs))


def run_session(page, tmp_path):
    """Runs the page's commands, which must print what it says."""
    (tmp_path / "build/demo").mkdir(parents=True)
    for folder in ("docs", "include", "build/lib"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    sample = [sys.executable, "docs/examples/demo/make_sample.py", "build/demo/sample.safetensors"]
    subprocess.run(sample, cwd=tmp_path, check=True)

    (session,) = (text for language, text, _ in blocks(ROOT / page) if language == "console")
    lines = session.splitlines()
    commands = " && ".join(line[2:] for line in lines if line.startswith("$ "))
    printed = subprocess.check_output(commands, shell=True, cwd=tmp_path, text=True)
    assert printed.splitlines() == [line for line in lines if not line.startswith("$ ")]


def test_the_readmes_commands(tmp_path):
    run_session("README.md", tmp_path)


def test_the_tutorial_gives_numpy_what_it_promises(tmp_path):
    run_session("docs/tutorial.md", tmp_path)
    table = load_file(tmp_path / "build/demo/sample.safetensors")["embedding.weight"]
    saved = np.load(tmp_path / "embedding.npz")["embedding"]
    np.testing.assert_array_equal(saved, table[:100].astype("float16"), strict=True)
