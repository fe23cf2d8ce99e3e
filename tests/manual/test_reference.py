"""The reference's generator, on a copy of the headers."""

import shutil
import subprocess
import sys

import pytest
from pages import ROOT


@pytest.fixture
def project(tmp_path):
    for folder in ("tools", "include", "bindings/opencl/include", "docs/reference"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    return tmp_path


def complaint(project, *arguments):
    command = [sys.executable, project / "tools/reference.py", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode != 0) == bool(done.stderr)
    return done.stderr


def edit_version_header(project, old, new):
    header = project / "include/tensorbuf/version.h"
    assert old in header.read_text()
    header.write_text(header.read_text().replace(old, new))


def test_the_committed_reference_is_current():
    assert complaint(ROOT, "--check") == ""


def test_a_changed_comment_and_a_stray_page_fail_until_it_is_generated_again(project):
    edit_version_header(project, "loaded library's", "running library's")
    (project / "docs/reference/stray.md").touch()
    assert "stray.md, version.md" in complaint(project, "--check")
    assert complaint(project) == complaint(project, "--check") == ""
    assert "running library's" in (project / "docs/reference/version.md").read_text()


@pytest.mark.parametrize("item", ["- Ownership:", "- Errors:", "- Blocks:", "Copies:"])
def test_a_function_needs_each_item_of_its_contract(project, item):
    edit_version_header(project, item, "- Note:")
    assert "the comment of TB_Version must" in complaint(project, "--check")


def test_what_it_cannot_read_is_not_left_out(project):
    edit_version_header(project, "/// The version of", "/* The version */\n/// The version of")
    assert "cannot read" in complaint(project, "--check")
