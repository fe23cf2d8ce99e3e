"""Reads the functions that the public headers declare. As a script, writes them as C++ data."""

import re
import sys
from pathlib import Path
from typing import NamedTuple

INCLUDE = Path(__file__).resolve().parents[2] / "include"
HEADERS = sorted(INCLUDE.glob("tensorbuf/*.h"))


class Function(NamedTuple):
    result: str
    name: str
    parameters: list[tuple[str, str]]


def type_and_name(declaration):
    pattern = r"(.*?[ *])(\w+)(\)\(.*)?"
    type_, name, rest = re.fullmatch(pattern, " ".join(declaration.split())).groups("")
    return type_.strip() + rest, name


def parameters_in(text):
    """A callback's own parameters, in their brackets, stay part of its type."""
    return [type_and_name(p) for p in re.findall(r"(?:\(.*?\)|[^,])+", text) if p != "void"]


def functions():
    text = re.sub(r"//.*", "", "".join(header.read_text() for header in HEADERS))
    return [
        Function(*type_and_name(head), parameters_in(rest))
        for head, rest in re.findall(r"^(\w[\w *]*\sTB_\w+)\(([^;]*)\);", text, re.MULTILINE)
    ]


def initializer(function):
    parameters = ", ".join(f'{{"{type_}", "{name}"}}' for type_, name in function.parameters)
    return f'{{"{function.result}", "{function.name}", {{{parameters}}}}},\n'


if __name__ == "__main__":
    Path(sys.argv[1]).write_text("".join(map(initializer, functions())))
