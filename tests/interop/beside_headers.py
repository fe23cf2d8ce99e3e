"""Our headers compile before and after TensorFlow's, DLPack's and Arrow's. dev.sh runs this."""

import importlib.util
import os
import subprocess
from pathlib import Path

import pytest

INCLUDE = Path(__file__).parents[2] / "include"
THEIRS = """
#include <arrow/c/abi.h>
#include <dlpack/dlpack.h>
#include <tensorflow/c/c_api.h>
"""
# Their complete types must be the ones that ours only name.
USE = """
TB_Status use(DLManagedTensorVersioned managed, DLManagedTensor legacy, struct ArrowSchema schema,
              struct ArrowArray array, TF_Buffer* buffer, TB_Tensor* out) {
  return TB_FromDLPack(&managed, out) || TB_FromLegacyDLPack(&legacy, out) ||
         TB_FromArrow(&schema, &array, 0, out) || TB_ToTensorProto(*out, (TB_Buffer*)buffer);
}
"""


def their_folders():
    packages = [importlib.util.find_spec(name).origin for name in ("pyarrow", "tvm_ffi")]
    prefixes = [*(Path(package).parent for package in packages), os.environ["C_RUNTIMES"]]
    return [f"-I{prefix}/include" for prefix in prefixes]


@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
@pytest.mark.parametrize(("language", "year", "suffix"), [("c", 11, "h"), ("c++", 17, "hpp")])
@pytest.mark.parametrize("ours_first", [True, False])
def test_compiles_without_warnings(compiler, language, year, suffix, ours_first):
    ours = f"#include <tensorbuf/tensorbuf.{suffix}>\n"
    source = (ours + THEIRS if ours_first else THEIRS + ours) + USE
    options = [f"-x{language}", f"-std={language}{year}", "-fsyntax-only", f"-I{INCLUDE}"]
    warnings = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Werror"]
    if language == "c":
        warnings.append("-Wno-strict-prototypes")  # TensorFlow's own header has one
    command = [compiler, *options, *warnings, *their_folders(), "-"]
    subprocess.run(command, input=source, text=True, check=True)
