"""The Node package's raw layer: the types and numbers of the functions that its addon binds."""

from .model import NOTICE, Api, Apis, Function, Struct, Type
from .names import bare, camel_case, element_types, error_codes

PATH = "bindings/node/src/abi.ts"
OPENING = f"""// {NOTICE}

/** An address, the start of some bytes, or NULL. */
export type Pointer = bigint | ArrayBufferView | null;
"""


def parameter_type(type_: Type) -> str:
    if type_.scalar in ("i64", "u64", "usize"):
        return "number | bigint"
    if type_.scalar:
        return "number"
    is_text = type_.to and type_.to.scalar == "char" and type_.to.const
    return "Pointer | string" if is_text else "Pointer"


def result_type(type_: Type) -> str:
    if type_.scalar:
        return "number"
    if type_.to:
        return "string | null" if type_.to.scalar == "char" else "bigint"
    return "void" if type_.kind == "void" else "Uint8Array"


def method(function: Function) -> str:
    parameters = (f"{camel_case(p.name)}: {parameter_type(p.type)}" for p in function.parameters)
    return f"  {bare(function.name)}({', '.join(parameters)}): {result_type(function.result)};\n"


def constant(name: str, doc: str, values: dict[str, int]) -> str:
    members = "".join(f"  {member}: {value},\n" for member, value in values.items())
    return f"\n/** {doc} */\nexport const {name} = {{\n{members}}} as const;\n"


def struct(described: Struct) -> str:
    offsets = {"SIZE": described.size} | {each.name: each.offset for each in described.fields}
    return constant(bare(described.name), f"The size and the offsets of {described.name}.", offsets)


def declarations(api: Api) -> str:
    types = {name.lower(): value for name, value in element_types(api).items()}
    parts = [
        OPENING,
        "\n/** The C functions, less their prefix. A struct is returned as its bytes. */\n",
        f"export interface Functions {{\n{''.join(map(method, api.functions))}}}\n",
        constant("C", "The C constants.", {bare(each.name): each.value for each in api.constants}),
        constant("DTYPES", "The element types.", types),
        constant("CODES", "The kinds of failure.", error_codes(api)),
    ]
    return "".join([*parts, *map(struct, api.structs)])


def files(apis: Apis) -> dict[str, str]:
    return {PATH: declarations(apis.core)}
