"""Checks that the given files include only what their folder may, and that core/ has no handles."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Folders of one layer do not use each other.
CORE_LAYERS = [
    ["base"],
    ["os"],
    ["memory"],
    ["tensor"],
    ["kernels"],
    ["formats", "interop", "devices"],
]
CORE_DEPTH = {f"core/{name}": depth for depth, layer in enumerate(CORE_LAYERS) for name in layer}

PRIVATE_INCLUDE = re.compile(r'#\s*include\s*["<](?:\.\./)*((?:core|capi)/[^">]*|\.\./[^">]*)')
HANDLE_OR_C_CALL = re.compile(
    r"\bTB_(Handle|Storage|Tensor|File|Allocator|ReleaseQueue|Writer|Arena|Delegate|Fence|Signal)\b"
    r"|\bTB_[A-Z][a-z]\w*\("
)


def may_include(folder: str, included: str) -> bool:
    if folder.startswith("capi"):
        return included.startswith(("capi/", "core/"))
    if folder in CORE_DEPTH and included in CORE_DEPTH:
        return included == folder or CORE_DEPTH[included] < CORE_DEPTH[folder]
    return False


def faults_in(path: Path) -> Iterator[str]:
    folder = "/".join(path.parts[:-1][:2])
    in_core = path.parts[0] == "core"
    if in_core and folder not in CORE_DEPTH:
        yield f"{path}: {folder} is in no layer"
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        code = line.partition("//")[0]
        include = PRIVATE_INCLUDE.search(code)
        if include and not may_include(folder, str(Path(include[1]).parent)):
            yield f"{path}:{number}: {folder} may not include {include[1]}"
        if in_core and (name := HANDLE_OR_C_CALL.search(code)):
            yield f"{path}:{number}: core may not use {name[0].rstrip('(')}"


def main() -> None:
    faults = [fault for name in sys.argv[1:] for fault in faults_in(Path(name))]
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
