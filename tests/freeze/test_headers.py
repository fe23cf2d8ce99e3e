"""Today's headers by themselves."""

import headers
import pytest
from support import INCLUDE, RELEASES, VERSION, on_all_cores, run

C_HEADERS = sorted(INCLUDE.glob("tensorbuf/*.h"))
# Each bridge needs its runtime's headers, so tests/interop compiles those.
CPP_HEADERS = sorted(each for each in INCLUDE.rglob("*.hpp") if each.parent.name != "bridges")
WARNINGS = """-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wsign-conversion -Wcast-qual -Wundef
    -Werror""".split()  # noqa: SIM905


def compile_each(paths, *command):
    def compile_alone(path):
        # Twice, to try its guard.
        source = f"#include <{path.relative_to(INCLUDE)}>\n" * 2
        run(*command, *WARNINGS, "-fsyntax-only", f"-I{INCLUDE}", "-", input=source)

    assert on_all_cores(compile_alone, paths)


@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
class TestEachCompilesAlone:
    def test_as_c11(self, compiler):
        compile_each(C_HEADERS, compiler, "-xc", "-std=c11", "-Wpadded", "-Wstrict-prototypes")

    def test_as_cpp17(self, compiler):
        compile_each(C_HEADERS, compiler, "-xc++", "-std=c++17", "-Wpadded")

    @pytest.mark.parametrize("standard", ["c++17", "c++20"])
    def test_cpp_headers(self, compiler, standard):
        compile_each(CPP_HEADERS, compiler, "-xc++", f"-std={standard}", "-Wold-style-cast")


@pytest.mark.parametrize(("name", "all_"), [("h", C_HEADERS), ("hpp", CPP_HEADERS)])
def test_one_header_includes_all_the_others(name, all_):
    main = INCLUDE / f"tensorbuf/tensorbuf.{name}"
    included = [INCLUDE / path for path in headers.OUR_INCLUDE.findall(main.read_text())]
    assert sorted([*included, main]) == all_


def test_their_version_or_the_one_before_is_frozen():
    major, minor = map(int, VERSION.split("."))
    assert RELEASES[-1].name in (f"{major}.{minor}", f"{major}.{minor - 1}")
