"""The `tensorbuf` command: its arguments, its output and its exit status."""

from __future__ import annotations

import argparse
import functools
import signal
import sys
from collections.abc import Iterable
from typing import NoReturn

from .. import __version__, _file
from .._dtype import DType, dtypes, is_float_type
from .._writer import save_options
from . import convert, ls, show
from .terminal import format_error, printable, report

_FILE_HELP = "a safetensors, npy, npz, GGUF or .tflite file, a model's folder, or its index"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        report(f"{message} (see {self.prog} --help)")
        sys.exit(2)


def main() -> int:
    # End quietly when a reader such as `head` has had enough.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        _run(_parser().parse_args())
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except (OSError, ValueError, MemoryError, NotImplementedError) as error:
        report(format_error(error))
        return 1
    return 0


def _run(arguments: argparse.Namespace) -> None:
    open_file = functools.partial(_file.open, arguments.file, untyped_dtype=arguments.untyped_dtype)
    if arguments.verb == "show":
        _print(show.lines(show.find(open_file, arguments.file, arguments.name)))
        return
    with open_file() as file:
        if arguments.verb == "ls":
            _print(ls.as_json(file) if arguments.json else ls.as_table(file))
        else:
            options = save_options(
                arguments.dtype, arguments.keep_dtype, arguments.saturate, arguments.compress
            )
            convert.convert(file, arguments.out, options)


def _print(lines: Iterable[str]) -> None:
    # A stream of our own, since a write that failed on sys.stdout would fail again at exit.
    with open(1, "w", errors="backslashreplace", closefd=False) as output:
        output.writelines(printable(line) + "\n" for line in lines)


def _float_type(name: str) -> DType:
    choices = [dtype for dtype in dtypes() if is_float_type(dtype)]
    if name not in choices:
        raise argparse.ArgumentTypeError(f"{name!r} is not one of {', '.join(choices)}")
    return DType(name)


def _parser() -> _Parser:
    parser = _Parser(
        prog="tensorbuf", description="Look into tensor files and convert them.", allow_abbrev=False
    )
    parser.add_argument("--version", action="version", version=f"tensorbuf {__version__}")
    verbs = parser.add_subparsers(dest="verb", metavar="{ls,show,convert}", required=True)

    def add_verb(name: str, summary: str, metavar: str = "FILE") -> _Parser:
        verb = verbs.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        verb.add_argument("file", metavar=metavar, help=_FILE_HELP)
        verb.add_argument(
            "--untyped-dtype",
            type=_float_type,
            metavar="TYPE",
            help="the type of arrays that NumPy saved without one, such as bfloat16",
        )
        return verb

    verb = add_verb("ls", "list a file's tensors and metadata")
    verb.add_argument("--json", action="store_true", help="print JSON instead of a table")
    verb = add_verb("show", "print a tensor's values, range and count of NaNs")
    verb.add_argument("name", metavar="NAME", help="the tensor's name, as ls prints it")
    verb = add_verb("convert", "save a file's tensors in another format or type", "IN")
    verb.add_argument("out", metavar="OUT", help="a .safetensors, .npy or .npz file; may be IN")
    verb.add_argument(
        "--dtype",
        type=_float_type,
        help="convert floating-point and quantized tensors to this type, such as bfloat16",
    )
    verb.add_argument(
        "--keep-dtype",
        action="append",
        default=[],
        metavar="PATTERN",
        help="exempt the tensors whose names match, such as '*.norm.*'; may be repeated",
    )
    verb.add_argument(
        "--saturate", action="store_true", help="clamp values that the type cannot hold"
    )
    verb.add_argument("--compress", action="store_true", help="deflate an .npz file")
    return parser
