"""The reference: a Markdown page for each header, and an index."""

import re
from collections.abc import Iterable, Iterator

from .c_syntax import declare, prototype
from .model import NOTICE, Api, Apis, Enum, Function, Header, Named, Struct, Typedef

FOLDER = "docs/reference"
UMBRELLA = "tensorbuf.h"
FIRST_RELEASE = "1.0"


def page_of(header: str) -> str:
    return header.removesuffix(".h") + ".md"


def table(*rows: tuple[str, ...]) -> str:
    """The first row is the heading."""
    cells = [[" ".join(cell.split()).replace("|", r"\|") for cell in row] for row in rows]
    heading, *body = (f"| {' | '.join(row)} |" for row in cells)
    return "\n".join([heading, "|---" * len(rows[0]) + "|", *body])


def since(named: Named, owner_since: str = FIRST_RELEASE) -> str:
    return "" if named.since == owner_since else f"Since {named.since}."


def entries(api: Api, header: Header) -> list[Typedef | Struct | Function]:
    declared: list[Typedef | Struct | Function] = [*api.typedefs, *api.structs, *api.functions]
    return [each for each in declared if each.header == header.name]


class Reference:
    def __init__(self, apis: Apis) -> None:
        self.headers = [(api, h) for api in apis for h in api.headers if h.name != UMBRELLA]
        self.targets = {}
        for api, header in self.headers:
            page = page_of(header.name)
            self.targets[f"tensorbuf/{header.name}"] = page
            self.targets |= {e.name: f"{page}#{e.name.lower()}" for e in entries(api, header)}

    def link(self, name: str) -> str:
        return f"[`{name}`]({self.targets[name]})" if name in self.targets else f"`{name}`"

    def prose(self, doc: str) -> str:
        """A comment is Markdown already, but for the names in it."""
        return re.sub(
            r"`[^`]*`|(\bTB(?:CL)?_\w+\*?|tensorbuf/\w+\.h)",
            lambda match: self.link(match[1]) if match[1] else match[0],
            doc,
        )

    def constants(self, enum: Enum) -> str:
        rows = [
            (f"`{c.name}`", f"`{c.spelling or c.value}`", f"{self.prose(c.doc)} {since(c)}".strip())
            for c in enum.constants
        ]
        columns = 3 if any(row[2] for row in rows) else 2
        return table(*(row[:columns] for row in [("Name", "Value", "Meaning"), *rows]))

    def fields(self, struct: Struct) -> str:
        rows = [("Field", "Meaning")]
        for field in struct.fields:
            if field.note:
                rows.append(("", self.prose(field.note)))
            meaning = f"{self.prose(field.doc)} {since(field, struct.since)}"
            rows.append((f"`{declare(field.type, field.name)}`", meaning))
        return table(*rows)

    def contract(self, function: Function) -> str:
        return self.prose(
            f"- Ownership: {function.ownership}\n- Errors: {function.errors}\n"
            f"- Blocks: {function.blocks} Copies: {function.copies}"
        )

    def entry(self, entry: Typedef | Struct | Function) -> list[str]:
        heading, about = f"### {entry.name}", [self.prose(entry.doc), since(entry)]
        if isinstance(entry, Struct):
            return [heading, *about, self.fields(entry)]
        if isinstance(entry, Typedef):
            return [heading, f"```c\ntypedef {declare(entry.type, entry.name)};\n```", *about]
        return [heading, f"```c\n{prototype(entry)}\n```", *about, self.contract(entry)]

    def page(self, api: Api, header: Header) -> Iterator[str]:
        yield f"# {header.name}"
        yield self.prose(header.doc)
        yield f"[Index and conventions](README.md) | [Source](../../{header.path})"
        declared = entries(api, header)
        enums = [enum for enum in api.enums if enum.header == header.name]
        sections = {
            "Types": [self.entry(each) for each in declared if not isinstance(each, Function)],
            "Constants": [[self.prose(each.doc), self.constants(each)] for each in enums],
            "Functions": [self.entry(each) for each in declared if isinstance(each, Function)],
        }
        for title, section in sections.items():
            if section:
                yield f"## {title}"
                for paragraphs in section:
                    yield from paragraphs

    def index(self, conventions: str) -> Iterator[str]:
        yield "# Reference"
        yield self.prose(conventions)
        for api, header in self.headers:
            yield f"## [{header.name}]({page_of(header.name)})"
            yield self.prose(header.doc.split("\n\n")[0])
            yield ",\n".join(self.link(each.name) for each in entries(api, header))


def markdown(paragraphs: Iterable[str]) -> str:
    return "\n\n".join([f"<!-- {NOTICE} -->", *filter(None, paragraphs)]) + "\n"


def files(apis: Apis) -> dict[str, str]:
    reference = Reference(apis)
    [conventions] = [header.doc for header in apis.core.headers if header.name == UMBRELLA]
    pages = {page_of(header.name): reference.page(api, header) for api, header in reference.headers}
    pages["README.md"] = reference.index(conventions)
    return {f"{FOLDER}/{name}": markdown(paragraphs) for name, paragraphs in pages.items()}
