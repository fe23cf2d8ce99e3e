"""The API as C with no preprocessor, for FFIs that parse declarations: LuaJIT's and cffi."""

from .c_syntax import declare, prototype
from .model import NOTICE, Apis

PATH = "include/tensorbuf/tensorbuf.cdef"


def files(apis: Apis) -> dict[str, str]:
    api = apis.core
    lines = [f"/* {NOTICE} */"]
    lines += sorted({f"struct {each.name};" for each in api.types() if each.kind == "opaque"})
    lines += [f"typedef struct {each.name} {each.name};" for each in api.structs]
    lines += [f"typedef {declare(each.type, each.name)};" for each in api.typedefs]
    for enum in api.enums:
        constants = (f"  {each.name} = {each.spelling or each.value}" for each in enum.constants)
        lines += ["enum {", ",\n".join(constants), "};"]
    for struct in api.structs:
        fields = (f"  {declare(each.type, each.name)};" for each in struct.fields)
        lines += [f"struct {struct.name} {{", *fields, "};"]
    lines += map(prototype, api.functions)
    return {PATH: "\n".join(lines) + "\n"}
