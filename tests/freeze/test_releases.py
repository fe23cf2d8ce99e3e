"""Today's library and headers, held against each release."""

import re
import shutil

import baseline
import checksums
import pytest
from generate import reader
from support import INCLUDE, RELEASES, build, on_all_cores, run

CHANGING_CONSTANTS = {"TB_VERSION", "TB_VERSION_MINOR", "TB_VERSION_PATCH"}


@pytest.fixture(params=RELEASES, ids=lambda release: release.name)
def release(request):
    return request.param


def test_its_files_are_as_they_were(release):
    assert checksums.of(release).splitlines() == (release / checksums.NAME).read_text().splitlines()


@pytest.mark.parametrize("library", baseline.LIBRARIES)
def test_abidiff_finds_no_change(release, library, tmp_path):
    seen = baseline.drop_allowed_additions(baseline.today(library), baseline.of(release, library))
    baseline.write(seen, tmp_path / "today.abi")
    # A renamed field or a lost `const` is harmless to abidiff, but breaks sources.
    options = ["--no-default-suppression", "--harmless"]
    run("abidiff", *options, release / f"{library}.abi", tmp_path / "today.abi")


def test_constants_keep_their_values(release):
    """The names come from the release's own header, so that a removed one is missed."""
    values = reader.constant_values(release / "include/tensorbuf/tensorbuf.h")
    assert values.keys() > CHANGING_CONSTANTS
    source = "#include <tensorbuf/tensorbuf.h>\n"
    for name in values.keys() - CHANGING_CONSTANTS:
        source += f'_Static_assert({name} == {values[name]}, "{name} has changed");\n'
    run("gcc", "-fsyntax-only", f"-I{INCLUDE}", "-xc", "-", input=source)


def test_its_baseline_has_each_of_its_structs(release):
    """abidiff sees only those that a function leads to."""
    declared = reader.declarations([release / "include/tensorbuf/tensorbuf.h"])
    structs = {each.spelling for each in declared if each.kind == reader.CursorKind.STRUCT_DECL}
    assert structs <= {each.get("name") for each in baseline.of(release).iter("class-decl")}


def inline_namespace(include):
    code = run("g++", "-E", "-P", f"-I{include}", include / "tensorbuf/tensorbuf.hpp")
    return re.search(r"namespace tensorbuf \{\s*inline namespace (\w+)", code)[1]


def test_the_inline_namespace_is_new_if_a_struct_has_grown(release):
    """Otherwise the loader may give an old plugin the host's copy of an inline function, which
    returns a longer struct than the plugin has room for."""
    old = baseline.growable_sizes(baseline.of(release))
    new = baseline.growable_sizes(baseline.today())
    grown = [name for name in old if new[name] != old[name]]
    assert not grown or inline_namespace(INCLUDE) != inline_namespace(release / "include")


def build_programs(release, include, folder):
    folder.mkdir()
    sources = [*release.glob("*.cc"), *release.glob("*.c")]
    return on_all_cores(lambda source: build(source, include, folder), sources)


def test_its_programs_run_with_its_headers_and_with_todays(release, tmp_path):
    old = build_programs(release, release / "include", tmp_path / "old")
    new = build_programs(release, INCLUDE, tmp_path / "new")
    # Each looks in its working folder, so both kinds of host get the old plugin.
    shutil.copytree(release / "files", tmp_path / "old/files")
    for program in old + new:
        if program.suffix != ".so":
            run(program, cwd=tmp_path / "old")

    called = set(re.findall(r"\bTB_\w+", run("nm", "--dynamic", "--undefined-only", *old)))
    earlier = [baseline.functions(baseline.of(other)) for other in RELEASES]
    own = baseline.functions(baseline.of(release))
    assert own.difference(called, *earlier[: RELEASES.index(release)]) == set()
