"""What each library exports: a version script for ELF linkers, and a .def file for Windows."""

from .model import NOTICE, Api, Apis, version_order

CORE_SCRIPT = "capi/tensorbuf.map"
CORE_DEF = "capi/tensorbuf.def"
OPENCL_SCRIPT = "bindings/opencl/opencl.map"


def version_script(api: Api) -> str:
    """A node for each release that added functions, which inherits from the one before."""
    nodes: list[str] = []
    parent = ""
    for release in sorted({function.since for function in api.functions}, key=version_order):
        node = f"{api.library.upper()}_{release}"
        names = sorted(function.name for function in api.functions if function.since == release)
        end = f"}} {parent};" if parent else "  local:\n    *;\n};"
        nodes.append("\n".join([f"{node} {{", "  global:", *(f"    {n};" for n in names), end]))
        parent = node
    return f"# {NOTICE}\n" + "\n\n".join(nodes) + "\n"


def module_definition(api: Api) -> str:
    """It has no LIBRARY line, so that the build names the DLL."""
    names = sorted(function.name for function in api.functions)
    return f"; {NOTICE}\nEXPORTS\n" + "".join(f"  {name}\n" for name in names)


def files(apis: Apis) -> dict[str, str]:
    return {
        CORE_SCRIPT: version_script(apis.core),
        CORE_DEF: module_definition(apis.core),
        OPENCL_SCRIPT: version_script(apis.opencl),
    }
