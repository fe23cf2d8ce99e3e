"""The manual's lines for building against tensorbuf, run as they stand."""

import os
import shutil
import subprocess
import textwrap

import pytest
from pages import ROOT, blocks

CMAKE_PROJECT = "cmake_minimum_required(VERSION 3.21)\nproject(app C)\nadd_executable(app app.c)\n"


def block(page, language, words):
    found = blocks(ROOT / "docs" / page)
    (text,) = (text for kind, text, _ in found if kind == language and words in text)
    return text


@pytest.fixture
def shell(tmp_path):
    """Runs lines in a user's project, with tensorbuf installed in their ~/.local."""
    prefix = tmp_path / ".local"
    subprocess.run(["cmake", "--install", ROOT / "build", "--prefix", prefix], check=True)
    shutil.copy(ROOT / "docs/examples/ownership.c", tmp_path / "app.c")
    for name in ["check.h", "demo/plugin.c", "demo/plugin.h"]:
        shutil.copy(ROOT / "docs/examples" / name, tmp_path)
    variables = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}

    def run(*lines):
        subprocess.run(["bash", "-ec", "\n".join(lines)], cwd=tmp_path, env=variables, check=True)

    return run


def pkg_config_lines():
    lines = block("building.md", "sh", "PKG_CONFIG_PATH").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def test_pkg_config_shared_and_static(shell):
    export, shared, static = pkg_config_lines()
    shell(export, shared, "./a.out", static, "rm ~/.local/lib/libtensorbuf.so*", "./a.out")


def test_a_plugin_is_linked_to_the_shared_library(shell):
    needs_it = "readelf --dynamic plugin.so | grep -F libtensorbuf.so.1"
    shell(pkg_config_lines()[0], block("plugins.md", "sh", "-shared"), needs_it)


def test_find_package(shell, tmp_path):
    lines = block("building.md", "cmake", "find_package")
    (tmp_path / "CMakeLists.txt").write_text(CMAKE_PROJECT + lines)
    shell("cmake -B out -G Ninja -DCMAKE_PREFIX_PATH=$HOME/.local", "ninja -C out", "out/app")


def test_add_subdirectory(shell, tmp_path):
    """Only as far as the plan of the build: tests/install compiles such a project."""
    lines = block("building.md", "cmake", "add_subdirectory")
    (tmp_path / "CMakeLists.txt").write_text(CMAKE_PROJECT + lines)
    (tmp_path / "subprojects").mkdir()
    (tmp_path / "subprojects/tensorbuf").symlink_to(ROOT)
    shell("cmake -B out -G Ninja", "ninja -C out -t query app | grep -F libtensorbuf.so")


def test_meson(shell, tmp_path):
    lines = block("building.md", "meson", "dependency")
    (tmp_path / "meson.build").write_text(f"project('app', 'c')\n{lines}")
    shell(pkg_config_lines()[0], "meson setup out", "ninja -C out", "out/app")


def test_the_maven_dependency_is_the_example_projects():
    lines = textwrap.indent(block("java.md", "xml", "<dependency>"), "    ")
    assert lines in (ROOT / "bindings/java/example/pom.xml").read_text()
