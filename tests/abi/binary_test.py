"""Checks the shared library's file, whose path is the argument."""

import re
import subprocess
import sys
import unittest

from generate import model

LIBRARY = sys.argv[1]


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
            [("T", function.name, True) for function in model.load().functions],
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

    def test_has_no_thread_local_storage(self):
        self.assertNotIn(" TLS ", output("readelf", "--wide", "--segments", LIBRARY))

    def test_has_no_executable_stack(self):
        self.assertRegex(output("readelf", "--wide", "--segments", LIBRARY), r"GNU_STACK.* RW ")


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
