"""The functions that the Python extension and the Node addon look up in the library."""

from .model import NOTICE, Apis

PATH = "bindings/functions.h"


def files(apis: Apis) -> dict[str, str]:
    calls = (f"X({function.name.removeprefix('TB_')})" for function in apis.core.functions)
    macro = " \\\n  ".join(["#define TENSORBUF_FUNCTIONS(X)", *calls])
    return {PATH: f"// {NOTICE}\n// clang-format off\n#pragma once\n\n{macro}\n"}
