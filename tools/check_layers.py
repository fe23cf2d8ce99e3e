"""Checks that the given files include only what their folder may, and that core/ has no handles."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A folder uses itself and the layers before its own. Folders of one layer do not use each other.
# A folder that is not listed belongs to the nearest one above it that is.
LAYERS = [
    ["core/port"],
    ["core/base"],
    ["core/os"],
    ["core/memory"],
    ["core/tensor"],
    ["core/kernels/simd"],
    ["core/kernels/convert"],
    ["core/kernels/simd/vector", "core/kernels/walk"],
    ["core/kernels"],
    ["core/formats/common", "core/interop", "core/devices"],
    ["core/formats/zip"],
    ["core/formats"],
    ["capi"],
]
DEPTH = {folder: depth for depth, layer in enumerate(LAYERS) for folder in layer}
# Only these include a system's headers, and only they include each other's.
SYSTEM_FOLDER = re.compile(r"core/(os|port)/\w+/")
# What has ".h" in its name and is not a system's: the libraries, and the compiler's own.
PORTABLE_HEADER = re.compile(
    r"(hwy|rapidjson|flatbuffers|sanitizer)/.*|(zlib|cpuid|xmmintrin|cxxabi)\.h"
)

PRIVATE_INCLUDE = re.compile(r'#\s*include\s*["<](?:\.\./)*((?:core|capi)/[^">]*|\.\./[^">]*)')
OUTSIDE_INCLUDE = re.compile(r"#\s*include\s*<([^>]*\.h)>")
HANDLE_OR_C_CALL = re.compile(
    r"\bTB_(Handle|Storage|Tensor|File|Allocator|ReleaseQueue|Writer|Arena|Delegate|Fence|Signal)\b"
    r"|\bTB_[A-Z][a-z]\w*\("
)


def layer_of(path: str) -> str | None:
    return next((str(each) for each in Path(path).parents if str(each) in DEPTH), None)


def may_include(path: str, included: str) -> bool:
    if SYSTEM_FOLDER.match(included) and not SYSTEM_FOLDER.match(path):
        return False
    own, other = layer_of(path), layer_of(included)
    return own is not None and other is not None and (own == other or DEPTH[other] < DEPTH[own])


def faults_in_line(path: str, code: str) -> Iterator[str]:
    if (include := PRIVATE_INCLUDE.search(code)) and not may_include(path, include[1]):
        yield f"{Path(path).parent} may not include {include[1]}"
    if not layer_of(path):
        return
    include = OUTSIDE_INCLUDE.search(code)
    if include and not SYSTEM_FOLDER.match(path) and not PORTABLE_HEADER.fullmatch(include[1]):
        yield f"<{include[1]}> is a system's header, for its folder in core/os or core/port"
    if re.search(r"\bthread_local\b", code):
        yield "the library has no thread_local: see core/port/thread_value.h"
    if path.startswith("core/") and (name := HANDLE_OR_C_CALL.search(code)):
        yield f"core may not use {name[0].rstrip('(')}"


def faults_in(path: str) -> Iterator[str]:
    if path.startswith("core/") and not layer_of(path):
        yield f"{path}: its folder is in no layer"
    for number, line in enumerate(Path(path).read_text(encoding="utf-8").splitlines(), 1):
        for fault in faults_in_line(path, line.partition("//")[0]):
            yield f"{path}:{number}: {fault}"


def main() -> None:
    faults = [fault for path in sys.argv[1:] for fault in faults_in(path)]
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
