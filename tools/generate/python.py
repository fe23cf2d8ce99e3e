"""The Python package's raw layer: the list of functions that it looks up in the library."""

from .model import NOTICE, Apis

PATH = "bindings/python/native/functions.h"


def files(apis: Apis) -> dict[str, str]:
    calls = (f"X({function.name.removeprefix('TB_')})" for function in apis.core.functions)
    macro = " \\\n  ".join(["#define TENSORBUF_FUNCTIONS(X)", *calls])
    return {PATH: f"// {NOTICE}\n// clang-format off\n#pragma once\n\n{macro}\n"}
