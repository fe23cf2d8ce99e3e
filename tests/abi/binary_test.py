"""Checks the shared library's file and the headers. Arguments: LIBRARY C_COMPILER CXX_COMPILER."""

import re
import subprocess
import sys
import unittest

from declarations import HEADERS, INCLUDE, functions

LIBRARY, C_COMPILER, CXX_COMPILER = sys.argv[1:]


def output(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def symbols(which):
    """The (kind, name, version) of the library's "defined" or "undefined" dynamic symbols."""
    listing = output("nm", "--dynamic", f"--{which}-only", LIBRARY)
    return re.findall(r"(\w) ([^@\s]+)@*(\S*)$", listing, re.MULTILINE)


class Library(unittest.TestCase):
    def test_exports_exactly_the_headers_functions_each_with_a_version(self):
        defined = symbols("defined")
        nodes = {name for kind, name, _ in defined if kind == "A"}
        self.assertCountEqual(
            [(kind, name, version in nodes) for kind, name, version in defined if kind != "A"],
            [("T", function.name, True) for function in functions()],
        )

    def test_needs_only_the_c_runtime(self):
        needed = re.findall(r"\(NEEDED\).*\[(.*)\]", output("readelf", "--dynamic", LIBRARY))
        # A private libgcc could not unwind a thread that exits inside a callback.
        self.assertIn("libgcc_s.so.1", needed)
        for name in needed:
            self.assertRegex(name, r"^(libc|libm|libgcc_s|libz|ld-linux[\w-]*)\.so\.\d+$")

    def test_has_its_soname_and_is_never_unloaded(self):
        dynamic = output("readelf", "--dynamic", LIBRARY)
        self.assertRegex(dynamic, r"\(SONAME\).*\[libtensorbuf\.so\.1\]")
        self.assertRegex(dynamic, r"\(FLAGS_1\).*NODELETE")

    def test_binds_its_own_calls_to_itself(self):
        self.assertNotIn(" TB_", output("readelf", "--wide", "--relocs", LIBRARY))

    def test_has_no_executable_stack(self):
        self.assertRegex(output("readelf", "--wide", "--segments", LIBRARY), r"GNU_STACK.* RW ")


class Headers(unittest.TestCase):
    def test_each_compiles_alone_as_c11_and_cxx17(self):
        flags = ["-fsyntax-only", "-Wall", "-Wextra", "-Wpadded", "-pedantic", "-Werror"]
        output(
            C_COMPILER, "-std=c11", "-Wstrict-prototypes", *flags, "-I", INCLUDE, "-xc", *HEADERS
        )
        output(CXX_COMPILER, "-std=c++17", *flags, "-I", INCLUDE, "-xc++", *HEADERS)

    def test_one_header_includes_all_the_others(self):
        included = re.findall(r'"tensorbuf/(.*)"', (INCLUDE / "tensorbuf/tensorbuf.h").read_text())
        self.assertCountEqual([*included, "tensorbuf.h"], [header.name for header in HEADERS])

    def test_use_only_what_any_ffi_can_declare(self):
        awkward = (
            r"\b(bool|_Bool|int|long|short|unsigned|union|inline)\b|\.\.\.|enum \w"
            r"|#define \w+\(|\w\s*:\s*\d+;"
        )
        for header in HEADERS:
            self.assertNotRegex(re.sub(r"//.*", "", header.read_text()), awkward, header.name)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
