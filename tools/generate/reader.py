"""Reads the C headers through libclang. Nothing else in the project parses them."""

import dataclasses
import functools
import itertools
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn
from xml.etree import ElementTree

from clang import cindex  # type: ignore[import-untyped, import-not-found, unused-ignore]

from . import model
from .model import ROOT

CursorKind, TypeKind = cindex.CursorKind, cindex.TypeKind
RELEASES = ROOT / "tests/freeze/releases"
SCALARS: dict[str, model.Scalar] = {
    "int8_t": "i8",
    "int16_t": "i16",
    "int32_t": "i32",
    "int64_t": "i64",
    "uint8_t": "u8",
    "uint16_t": "u16",
    "uint32_t": "u32",
    "uint64_t": "u64",
    "size_t": "usize",
    "float": "f32",
    "double": "f64",
    "char": "char",
}
ITEM = r".+(?:\n  .+)*"
CONTRACT = re.compile(
    rf"(?P<doc>(?s:.+))\n- Ownership: (?P<ownership>{ITEM})\n- Errors: (?P<errors>{ITEM})"
    rf"\n- Blocks: (?P<blocks>{ITEM})\sCopies:\s+(?P<copies>{ITEM})"
)


class HeaderError(Exception):
    pass


def fail(where: cindex.Cursor | cindex.Diagnostic, why: str) -> NoReturn:
    raise HeaderError(f"{where.location.file}:{where.location.line}: {why}")


@functools.cache
def clang_options() -> list[str]:
    """One target and no C library, so that every machine gives the same answer."""
    cindex.Config.set_library_file("libclang-19.so.19")
    resources = subprocess.check_output(["clang-19", "-print-resource-dir"], text=True).strip()
    target = ["--target=x86_64-linux-gnu", "-ffreestanding", f"-resource-dir={resources}"]
    return ["-xc", "-std=c11", *target, "-DCL_TARGET_OPENCL_VERSION=120", f"-I{ROOT}/include"]


def declarations(headers: list[Path]) -> list[cindex.Cursor]:
    """What these headers declare themselves."""
    options = clang_options()
    source = "".join(f'#include "{path}"\n' for path in headers)
    with_macros = cindex.TranslationUnit.PARSE_DETAILED_PROCESSING_RECORD
    unit = cindex.Index.create().parse("all.c", options, [("all.c", source)], with_macros)
    for diagnostic in unit.diagnostics:
        fail(diagnostic, diagnostic.spelling)
    names = set(map(str, headers))
    own = [each for each in unit.cursor.get_children() if str(each.location.file) in names]
    return [each for each in own if not is_scaffolding(each)]


def is_scaffolding(cursor: cindex.Cursor) -> bool:
    """An #include or a guard."""
    if cursor.kind == CursorKind.MACRO_DEFINITION:
        return len(list(cursor.get_tokens())) == 1
    return bool(cursor.kind.is_preprocessing())


def path_of(cursor: cindex.Cursor) -> Path:
    return Path(cursor.location.file.name)


def children(cursor: cindex.Cursor, kind: cindex.CursorKind) -> list[cindex.Cursor]:
    return [child for child in cursor.get_children() if child.kind == kind]


def uncomment(text: str) -> str:
    return re.sub(r"^ *//(/<?)? ?", "", text, flags=re.MULTILINE).strip()


def doc_of(cursor: cindex.Cursor) -> str:
    comment = cursor.raw_comment or ""
    if comment.startswith("/*"):
        fail(cursor, f"the comment of {cursor.spelling} must be written with ///")
    return uncomment(comment)


def introduction(header: Path) -> str:
    lines = header.read_text(encoding="utf-8").splitlines()
    return uncomment("\n".join(itertools.takewhile(lambda line: line.startswith("//"), lines)))


def constant_values(header: Path) -> dict[str, int]:
    enums = [each for each in declarations([header]) if each.kind == CursorKind.ENUM_DECL]
    return {each.spelling: each.enum_value for enum in enums for each in enum.get_children()}


def full_name(cursor: cindex.Cursor) -> str:
    owner = f"{cursor.semantic_parent.spelling}." if cursor.kind == CursorKind.FIELD_DECL else ""
    return f"{owner}{cursor.spelling}"


class History:
    """Which release each name came in, as the frozen releases tell."""

    def __init__(self) -> None:
        numbers = constant_values(ROOT / "include/tensorbuf/version.h")
        self.version = f"{numbers['TB_VERSION_MAJOR']}.{numbers['TB_VERSION_MINOR']}"
        self.first: dict[str, str] = {}
        frozen = [sums.parent.name for sums in RELEASES.glob("*/SHA256SUMS")]
        self.is_frozen = self.version in frozen
        for release in sorted(frozen, key=model.version_order, reverse=True):
            self.first |= dict.fromkeys(self.names_in(RELEASES / release), release)

    @staticmethod
    def names_in(release: Path) -> Iterator[str]:
        for declared in declarations([release / "include/tensorbuf/tensorbuf.h"]):
            yield full_name(declared)
            if declared.kind in (CursorKind.ENUM_DECL, CursorKind.STRUCT_DECL):
                yield from map(full_name, declared.get_children())
        # A release keeps no header of the OpenCL library.
        for path in release.glob("*.abi"):
            yield from (each.attrib["name"] for each in ElementTree.parse(path).iter("elf-symbol"))

    def since(self, cursor: cindex.Cursor) -> str:
        name = full_name(cursor)
        if self.is_frozen and name not in self.first:
            fail(cursor, f"{name} is new, but release {self.version} is frozen: raise the version")
        return self.first.get(name, self.version)


def read_type(type_: cindex.Type, user: cindex.Cursor) -> model.Type:
    """`user` is the declaration that has the type, and names a callback's parameters."""
    if type_.kind == TypeKind.ELABORATED:
        found = unqualified_type(type_.get_named_type(), user)
    else:
        found = unqualified_type(type_, user)
    return dataclasses.replace(found, const=type_.is_const_qualified())


def unqualified_type(type_: cindex.Type, user: cindex.Cursor) -> model.Type:
    name = type_.spelling.removeprefix("const ").removeprefix("struct ")
    if name == "void":
        return model.Type(kind="void", name=name)
    if name in SCALARS:
        return model.Type(kind="scalar", name=name, scalar=SCALARS[name])
    if type_.kind == TypeKind.TYPEDEF:
        typedef = type_.get_declaration()
        meant = read_type(typedef.underlying_typedef_type, typedef)
        kind = "handle" if name == "TB_Handle" else meant.kind
        return dataclasses.replace(meant, kind=kind, name=name)
    if type_.kind == TypeKind.RECORD and type_.get_declaration().kind == CursorKind.STRUCT_DECL:
        return model.Type(kind="struct" if name.startswith("TB") else "opaque", name=name)
    if type_.kind == TypeKind.POINTER:
        pointee = type_.get_pointee()
        if pointee.kind != TypeKind.FUNCTIONPROTO:
            return model.Type(kind="pointer", to=read_type(pointee, user))
        result, parameters = read_signature(pointee, user)
        return model.Type(kind="callback", result=result, parameters=parameters)
    fail(user, f"{user.spelling} uses '{type_.spelling}', which not every FFI can declare")


def read_signature(
    type_: cindex.Type, user: cindex.Cursor
) -> tuple[model.Type, tuple[model.Parameter, ...]]:
    if type_.kind != TypeKind.FUNCTIONPROTO or type_.is_function_variadic():
        fail(user, f"{user.spelling} must list all its parameters, or void")
    parameters = children(user, CursorKind.PARM_DECL)
    if not all(each.spelling for each in parameters):
        fail(user, f"each parameter of {user.spelling} needs a name")
    return read_type(type_.get_result(), user), tuple(
        model.Parameter(name=each.spelling, type=read_type(each.type, each)) for each in parameters
    )


def read_function(cursor: cindex.Cursor, history: History) -> model.Function:
    contract = CONTRACT.fullmatch(doc_of(cursor))
    if not contract:
        fail(
            cursor,
            f"the comment of {cursor.spelling} must describe it, and end with the items "
            "'- Ownership: ...', '- Errors: ...' and '- Blocks: ... Copies: ...'",
        )
    items = {key: " ".join(text.split()) for key, text in contract.groupdict().items()}
    result, parameters = read_signature(cursor.type, cursor)
    return model.Function(
        name=cursor.spelling,
        since=history.since(cursor),
        header=path_of(cursor).name,
        result=result,
        parameters=parameters,
        **items | {"doc": contract["doc"].strip()},
    )


def read_struct(cursor: cindex.Cursor, history: History) -> model.Struct:
    notes = [
        token
        for token in cursor.get_tokens()
        if token.kind == cindex.TokenKind.COMMENT and not token.spelling.startswith("///")
    ]
    fields = []
    for field in children(cursor, CursorKind.FIELD_DECL):
        if field.is_bitfield():
            fail(field, f"{field.spelling} is a bit-field, which not every FFI can declare")
        above = [note for note in notes if note.location.line < field.location.line]
        del notes[: len(above)]
        fields.append(
            model.Field(
                name=field.spelling,
                since=history.since(field),
                doc=doc_of(field),
                note=uncomment("\n".join(note.spelling for note in above)),
                offset=field.get_field_offsetof() // 8,
                size=field.type.get_size(),
                type=read_type(field.type, field),
            )
        )
    return model.Struct(
        name=cursor.spelling,
        since=history.since(cursor),
        doc=doc_of(cursor),
        header=path_of(cursor).name,
        size=cursor.type.get_size(),
        alignment=cursor.type.get_align(),
        fields=tuple(fields),
    )


def read_constant(cursor: cindex.Cursor, history: History) -> model.Constant:
    if not -(2**31) <= cursor.enum_value < 2**31:
        fail(cursor, f"{cursor.spelling} does not fit an int32_t")
    words = [token.spelling for value in cursor.get_children() for token in value.get_tokens()]
    return model.Constant(
        name=cursor.spelling,
        since=history.since(cursor),
        doc=doc_of(cursor),
        value=cursor.enum_value,
        spelling="" if "".join(words) == str(cursor.enum_value) else " ".join(words),
    )


def read_enum(cursor: cindex.Cursor, history: History) -> model.Enum:
    constants = tuple(read_constant(each, history) for each in cursor.get_children())
    return model.Enum(header=path_of(cursor).name, doc=doc_of(cursor), constants=constants)


def read_typedef(cursor: cindex.Cursor, history: History) -> model.Typedef:
    type_ = read_type(cursor.underlying_typedef_type, cursor)
    words = re.findall("[A-Z][a-z]+", cursor.spelling)
    return model.Typedef(
        name=cursor.spelling,
        since=history.since(cursor),
        doc=doc_of(cursor),
        header=path_of(cursor).name,
        type=type_,
        handle_kind="_".join(["TB_KIND", *words]).upper() if type_.kind == "handle" else "",
    )


def read_api(library: str, folder: str, history: History) -> model.Api:
    paths = sorted((ROOT / folder).glob("*.h"))
    typedefs, enums, structs, functions = [], [], [], []
    for cursor in declarations(paths):
        match cursor.kind:
            case CursorKind.FUNCTION_DECL if not cursor.is_definition():
                functions.append(read_function(cursor, history))
            case CursorKind.ENUM_DECL if cursor.is_anonymous():
                enums.append(read_enum(cursor, history))
            case CursorKind.STRUCT_DECL:
                if cursor.is_definition():
                    structs.append(read_struct(cursor, history))
            case CursorKind.TYPEDEF_DECL:
                if (typedef := read_typedef(cursor, history)).type.kind != "struct":
                    typedefs.append(typedef)
            case _:
                fail(cursor, f"{cursor.spelling} is not something that every FFI can declare")
    return model.Api(
        notice=model.NOTICE,
        library=library,
        version=history.version,
        headers=tuple(
            model.Header(name=path.name, path=f"{folder}/{path.name}", doc=introduction(path))
            for path in paths
        ),
        typedefs=tuple(typedefs),
        enums=tuple(enums),
        structs=tuple(structs),
        functions=tuple(functions),
    )


def read() -> model.Apis:
    history = History()
    return model.Apis(
        core=read_api("tensorbuf", "include/tensorbuf", history),
        opencl=read_api("tensorbuf_opencl", "bindings/opencl/include/tensorbuf", history),
    )
