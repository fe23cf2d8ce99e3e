"""The Java package's raw layer: a method for each function, and the numbers of the headers."""

from textwrap import indent

from .model import NOTICE, Api, Apis, Function, Struct, Type

FOLDER = "bindings/java/src/main/java/tensorbuf/internal"
PATHS = [f"{FOLDER}/Raw.java", f"{FOLDER}/Abi.java"]

# These get a second method, in Raw.Critical.
CRITICAL = """
    ArenaOffset ArenaSize Bitcast Broadcast FenceIsDone GetMemoryStats GetStorageInfo GetTensorSpec
    Index NewBufferFromString RawView Rename Reshape Retain RetainReadOnly ShapesAreCompatible Slice
    ShouldCollectGarbage SliceStorage StorageData StorageRoot TensorBufferHandle TensorData
    TensorHasChanged TensorIsStale TensorMutableData TensorSetChanged TensorStorage TensorVersion
    Transpose
""".split()  # noqa: SIM905

OPENING = f"""// {NOTICE}
package tensorbuf.internal;

import static java.lang.foreign.ValueLayout.*;

"""
RAW = """import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;

/** The C functions, each linked at its first call. A pointer is returned as a long. */
public final class Raw {{
  private Raw() {{}}

{plain}
  /**
   * Cheaper to call, and able to take Java arrays. The function must neither block nor run a
   * callback, so no other thread may release its handles meanwhile.
   */
  public static final class Critical {{
    private Critical() {{}}

{critical}  }}
}}
"""
METHOD = """public static {result} {name}({parameters}) {{
  final class Link {{
    static final MethodHandle CALL =
        Native.link(Library.symbol("{symbol}"), {descriptor}{option});
  }}
  try {{
    {start}Link.CALL.invokeExact({arguments});
  }} catch (Throwable e) {{
    throw Native.unchecked(e);
  }}
}}
"""
ABI = """import java.lang.foreign.FunctionDescriptor;

/**
 * The constants of the C headers, less their prefix, and a class for each struct with its SIZE and
 * its fields' offsets. A name that ends in _TYPE describes a callback, whose pointers are longs.
 */
public final class Abi {{
  private Abi() {{}}

{members}}}
"""


def java_type(type_: Type, pointer: str) -> str:
    if type_.kind == "void":
        return "void"
    if type_.scalar is None:
        return pointer
    return {"i32": "int", "u32": "int", "f32": "float", "f64": "double"}.get(type_.scalar, "long")


def descriptor(called: Function | Type, pointer: str) -> str:
    assert called.result
    types = [java_type(called.result, "long")]
    types += [java_type(each.type, pointer) for each in called.parameters]
    layouts = ["ADDRESS" if each == "MemorySegment" else f"JAVA_{each.upper()}" for each in types]
    if types[0] == "void":
        return f"FunctionDescriptor.ofVoid({', '.join(layouts[1:])})"
    return f"FunctionDescriptor.of({', '.join(layouts)})"


def method(function: Function, *, is_critical: bool) -> str:
    name = function.name.removeprefix("TB_")
    result = java_type(function.result, "long")
    types = {each.name: java_type(each.type, "MemorySegment") for each in function.parameters}
    takes_arrays = str("MemorySegment" in types.values()).lower()
    return METHOD.format(
        result=result,
        name=name[0].lower() + name[1:],
        parameters=", ".join(f"{type_} {each}" for each, type_ in types.items()),
        symbol=function.name,
        descriptor=descriptor(function, "MemorySegment"),
        option=f", Linker.Option.critical({takes_arrays})" if is_critical else "",
        start="" if result == "void" else f"return ({result}) ",
        arguments=", ".join(types),
    )


def callback_type(name: str, type_: Type) -> str:
    return f"public static final FunctionDescriptor {name}_TYPE = {descriptor(type_, 'long')};\n"


def struct_class(struct: Struct) -> str:
    name = struct.name.removeprefix("TB_")
    lines = [f"private {name}() {{}}\n", f"public static final int SIZE = {struct.size};\n"]
    for field in struct.fields:
        constant = "SIZE_FIELD" if field.name == "size" else field.name.upper()
        lines.append(f"public static final int {constant} = {field.offset};\n")
        if field.type.kind == "callback":
            lines.append(callback_type(constant, field.type))
    return f"\npublic static final class {name} {{\n{indent(''.join(lines), '  ')}}}\n"


def abi_members(api: Api) -> str:
    members = [
        f"public static final int {each.name.removeprefix('TB_')} = {each.value};\n"
        for each in api.constants
    ]
    for each in api.typedefs:
        if each.type.kind == "callback":
            members.append(callback_type(each.name.removeprefix("TB_").upper(), each.type))
    return "".join([*members, *map(struct_class, api.structs)])


def files(apis: Apis) -> dict[str, str]:
    by_name = {each.name.removeprefix("TB_"): each for each in apis.core.functions}
    plain = "\n".join(method(each, is_critical=False) for each in by_name.values())
    critical = "\n".join(method(by_name[name], is_critical=True) for name in sorted(CRITICAL))
    raw = RAW.format(plain=indent(plain, "  "), critical=indent(critical, "    "))
    abi = ABI.format(members=indent(abi_members(apis.core), "  "))
    return dict(zip(PATHS, [OPENING + raw, OPENING + abi], strict=True))
