"""Holds a package's runner against the cases. usage: check.py LANGUAGE COMMAND..."""

import contextlib
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from cases import CASES, Fails

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tools"))
from generate import model, names

CODES = names.error_codes(model.load())
# These two packages give their language's own exceptions, as docs/errors.md lists them.
EXCEPTIONS = {
    "python": {
        "ABORTED": "RuntimeError",
        "DATA_LOSS": "ValueError",
        "FAILED_PRECONDITION": "ValueError BufferError",
        "INVALID_ARGUMENT": "ValueError",
        "NOT_FOUND": "FileNotFoundError KeyError",
        "OUT_OF_RANGE": "ValueError IndexError",
        "UNKNOWN": "RuntimeError",
    },
    "java": {
        "ABORTED": "IllegalStateException",
        "DATA_LOSS": "IOException",
        "FAILED_PRECONDITION": "IllegalStateException",
        "INVALID_ARGUMENT": "IllegalArgumentException",
        "NOT_FOUND": "NoSuchFileException NoSuchElementException",
        "OUT_OF_RANGE": "IndexOutOfBoundsException",
        "UNKNOWN": "IllegalStateException",
    },
}


def check(language, answer, expected):
    word, _, rest = answer.partition(" ")
    if isinstance(expected, Fails):
        kind, _, message = rest.partition(" ")
        kinds = EXCEPTIONS.get(language, CODES)[expected.code]
        assert word == "error" and kind in str(kinds).split() and expected.words in message, (
            expected
        )
    elif isinstance(expected, str):
        assert (word, rest) == ("ok", expected), expected
    else:
        assert word == "ok"
        values = [float(each) for each in rest.split(",") if each not in ("", "-")]
        np.testing.assert_array_equal(values, np.ravel(expected).astype("float64"))


def run(language, runner):
    count = 0
    for case in CASES:
        for steps in case(), ["drop *", ("collect 0", "0")]:
            for step in steps:
                if callable(step):
                    step()
                    continue
                command, expected = (step, "") if isinstance(step, str) else step
                print(command, file=runner.stdin, flush=True)
                answer = runner.stdout.readline().rstrip(" \n")
                try:
                    check(language, answer, expected)
                except AssertionError as error:
                    sys.exit(f"{language}: {case.__name__}: `{command}` gave `{answer}`\n{error}")
                count += 1
    runner.stdin.close()
    assert runner.wait() == 0
    print(f"{language} conforms: {count} steps")


pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
with (
    tempfile.TemporaryDirectory() as folder,
    contextlib.chdir(folder),
    subprocess.Popen(sys.argv[2:], **pipes) as process,
):
    run(sys.argv[1], process)
