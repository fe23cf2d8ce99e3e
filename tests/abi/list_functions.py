"""Writes the functions of api/tensorbuf.json as C++ data, to the file that the argument names."""

import sys
from pathlib import Path

from generate import model
from generate.c_syntax import declare


def initializer(function):
    parameters = ", ".join(f'{{"{declare(p.type)}", "{p.name}"}}' for p in function.parameters)
    return f'{{"{declare(function.result)}", "{function.name}", {{{parameters}}}}},\n'


Path(sys.argv[1]).write_text("".join(map(initializer, model.load().functions)))
