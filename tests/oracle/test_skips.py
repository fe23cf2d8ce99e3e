"""The rule that keeps a skipped test from passing CI unseen, in pytest and in ctest."""

import os
import subprocess
import sys

import pytest
from headers import ROOT

CASES = [("no tool", "true", False), ("no tool", "", True), ("NO HARDWARE: no GPU", "true", True)]


def run(command, ci):
    environment = {**os.environ, "CI": ci}
    return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize(("reason", "ci", "passes"), CASES)
def test_in_pytest(tmp_path, reason, ci, passes):
    sources = [
        "def test_a(): pytest.skip({!r})",
        "@pytest.mark.skip({!r})\ndef test_a(): pass",
        "pytest.skip({!r}, allow_module_level=True)",
    ]
    for i, source in enumerate(sources):
        (tmp_path / f"test_{i}.py").write_text("import pytest\n" + source.format(reason))
    options = ["-c", "pyproject.toml", "--continue-on-collection-errors", "-pno:cacheprovider"]
    result = run([sys.executable, "-m", "pytest", *options, tmp_path], ci)
    assert (result.returncode == 0) == passes
    assert reason in result.stdout
    assert ("3 skipped" if passes else "1 failed, 2 errors") in result.stdout


@pytest.mark.parametrize(("reason", "ci", "passes"), CASES)
def test_in_ctest(tmp_path, reason, ci, passes):
    (tmp_path / "log").write_text(f"a_test.cc:94: Skipped\n{reason}\n" * 2)
    script = 'source tools/common.sh; report_skips "$0"'
    result = run(["bash", "-c", script, tmp_path / "log"], ci)
    assert (result.returncode == 0) == passes
    assert f"2 {reason}" in result.stderr
