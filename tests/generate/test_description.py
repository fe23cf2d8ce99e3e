"""api/*.json and what is written from it, held against compilers and linkers."""

import re
import subprocess

import pytest
from generate import cdef, exports, model
from generate.c_syntax import declare, prototype
from generate.model import ROOT

APIS = model.Apis(model.load(), model.load("tensorbuf_opencl"))
CORE = APIS.core
HEADER = "#include <tensorbuf/tensorbuf.h>\n"
OPTIONS = [
    *("-xc", "-std=c11", "-pedantic-errors", "-fsyntax-only", "-DCL_TARGET_OPENCL_VERSION=120"),
    *(f"-I{ROOT}/include", f"-I{ROOT}/bindings/opencl/include"),
]
COMPILERS = [
    "gcc",
    "clang-19 -ffreestanding --target=aarch64-linux-gnu",
    "clang-19 -ffreestanding --target=x86_64-windows-msvc",
]


def run(*command, source=None):
    done = subprocess.run(command, input=source, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def facts():
    """C expressions that are true if the description is."""
    for each in CORE.constants:
        yield f"{each.name} == {each.value}"
    for struct in CORE.structs:
        yield f"sizeof({struct.name}) == {struct.size}"
        yield f"_Alignof({struct.name}) == {struct.alignment}"
        for field in struct.fields:
            member = f"(({struct.name}*)0)->{field.name}"
            yield f"offsetof({struct.name}, {field.name}) == {field.offset}"
            yield f"sizeof({member}) == {field.size}"
            yield f"_Generic(&{member}, __typeof__({declare(field.type)})*: 1)"
    for name, scalar in {(each.name, each.scalar) for each in CORE.types()}:
        if bits := re.fullmatch(r"([iuf])(\d+)", scalar or ""):
            yield f"sizeof({name}) * 8 == {bits[2]}"
            if bits[1] != "f":
                yield f"(({name})-1 < 0) == {int(bits[1] == 'i')}"


def assertions():
    return "".join(f'_Static_assert({fact}, "{fact}");\n' for fact in facts())


@pytest.mark.parametrize("compiler", COMPILERS)
def test_values_types_and_layouts_are_the_compilers(compiler):
    run(*compiler.split(), *OPTIONS, "-", source=HEADER + assertions())


def test_the_cdef_has_the_same_values_types_and_layouts():
    source = f'#include <stddef.h>\n#include <stdint.h>\n#include "{ROOT / cdef.PATH}"\n'
    run("gcc", *OPTIONS, "-", source=source + assertions())


def test_functions_and_typedefs_are_those_that_gcc_sees(tmp_path):
    """C refuses a second declaration that differs from the first."""
    source = "#include <tensorbuf/opencl.h>\n"
    run("gcc", *OPTIONS, "-aux-info", tmp_path / "seen", "-", source=source)
    seen = re.findall(r"\b(TB(?:CL)?_\w+) \((?!\*)", (tmp_path / "seen").read_text())
    functions = [function for api in APIS for function in api.functions]
    assert sorted(seen) == sorted(function.name for function in functions)
    source += "".join(f"typedef {declare(each.type, each.name)};\n" for each in CORE.typedefs)
    run("gcc", *OPTIONS, "-", source=source + "\n".join(map(prototype, functions)))


def test_each_kind_of_handle_has_its_constant():
    kinds = {each.name for each in CORE.constants if each.name.startswith("TB_KIND_")}
    assert {each.handle_kind for each in CORE.typedefs} - {""} == kinds


def test_since_tells_what_release_1_0_lacks():
    functions = {function.name: function.since for function in CORE.functions}
    assert (functions["TB_Release"], functions["TB_PrepareForExit"]) == ("1.0", "1.1")
    [options] = [struct for struct in CORE.structs if struct.name == "TB_CopyOptions"]
    fields = {field.name: field.since for field in options.fields}
    assert (options.since, fields["reserved"], fields["double_scales"]) == ("1.0", "1.0", "1.1")
    assert APIS.opencl.functions[0].since == "1.0"


def test_dlltool_makes_an_import_library_from_the_def_file(tmp_path):
    library = tmp_path / "tensorbuf.lib"
    tool = "x86_64-w64-mingw32-dlltool"
    run(tool, "-d", ROOT / exports.CORE_DEF, "-D", "x.dll", "-l", library, "-t", tmp_path / "t")
    imports = re.findall(r"__imp_(\w+)", run("x86_64-w64-mingw32-nm", library))
    assert sorted(imports) == sorted(function.name for function in CORE.functions)
