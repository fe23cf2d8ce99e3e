"""Which copy of the library the package uses."""

import shutil
import subprocess
from pathlib import Path

import tensorbuf as tb

HANDLES_PASS = """
    plugin = ctypes.CDLL(sys.argv[1])
    plugin.MakeTensor.restype = ctypes.c_uint64
    assert tb.Tensor.adopt(plugin.MakeTensor()).tolist() == [1.5, -2]
    print(tb.library_path())
"""


def test_the_package_carries_the_library_and_its_headers():
    package = Path(tb.__file__).parent
    assert [Path(tb.library_path())] == list(package.glob("lib/*"))
    for name in ("tensorbuf.h", "tensorbuf.hpp", "tensorbuf.cdef"):
        assert Path(tb.get_include(), "tensorbuf", name).is_file()
    assert ".".join(map(str, tb.library_version())) == tb.__version__


def test_the_extension_cannot_be_unloaded():
    assert b"NODELETE" in subprocess.check_output(["readelf", "--dynamic", tb._native.__file__])


def test_a_plugin_loaded_later_gets_the_packages_copy(run_python, plugin):
    script = "\n    import ctypes, sys, tensorbuf as tb" + HANDLES_PASS
    assert run_python(script, plugin) == tb.library_path()


def test_a_copy_loaded_earlier_is_used(run_python, plugin, tmp_path):
    earlier = shutil.copy(tb.library_path(), tmp_path / "any-name.so")
    script = """
    import ctypes, sys
    ctypes.CDLL(sys.argv[2])
    import tensorbuf as tb
    """
    assert run_python(script + HANDLES_PASS, plugin, earlier) == str(earlier)


def test_a_copy_that_is_too_old_is_passed_over(run_python, compile_library):
    old = compile_library("old_library.c", "-Wl,-soname,libtensorbuf.so.1")
    script = """
        import ctypes, sys
        ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL)
        import tensorbuf as tb
        print(tb.library_path(), tb.zeros(1, "int8").tolist(), tb.library_version())
    """
    assert run_python(script, old) == f"{tb.library_path()} [0] {tb.library_version()}"
