import gc
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
import tensorbuf as tb

HERE = Path(__file__).parent


def live():
    gc.collect()
    stats = tb.memory_stats()
    return stats.live_handles, stats.live_storages


@pytest.fixture(scope="session", autouse=True)
def quick_collections():
    """Keeps the imported modules out of the collections that follow each test."""
    gc.freeze()


@pytest.fixture(autouse=True)
def nothing_leaks():
    before = live()
    yield
    assert live() == before, tb.live_handles()


@pytest.fixture(scope="session")
def run_python():
    """Runs a script in a new interpreter, which must end cleanly, and gives what it printed."""

    def run(script, *args, python=sys.executable, **options):
        command = [python, "-c", textwrap.dedent(script), *map(str, args)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.strip()

    return run


@pytest.fixture(scope="session")
def compile_library(tmp_path_factory):
    """Builds a shared library from a C file of this folder, against the package's headers."""

    def build(source, *options, name="library.so"):
        library = tmp_path_factory.mktemp("c") / name
        flags = ["-shared", "-fPIC", "-pthread", "-Wall", "-Wextra", "-Werror"]
        command = ["cc", *flags, f"-I{tb.get_include()}", HERE / source, *options, "-o", library]
        subprocess.run(command, check=True)
        return library

    return build


@pytest.fixture(scope="session")
def plugin(compile_library):
    """The path of plugin.c, linked to libtensorbuf.so.1 by name, with no path to find it on."""
    return compile_library("plugin.c", tb.library_path())
