"""Joins today's headers into the two that a release keeps."""

import re

from support import INCLUDE

OUR_INCLUDE = re.compile(r'#include "(.*)"\n')
SYSTEM_INCLUDE = re.compile(r"#include <.*>\n")
GUARD = re.compile(r"#ifndef (\w+)\n#define \1\n(.*)#endif\n", re.DOTALL)
LINKAGE = re.compile(r'#ifdef __cplusplus\n(extern "C" \{|\})\n#endif\n')


def _code(name, seen):
    """A header with those that it includes, but no comments, blank lines or guards."""
    if name in seen:
        return ""
    seen.add(name)
    lines = [re.sub(r"\s*//.*", "", line) for line in (INCLUDE / name).read_text().splitlines()]
    text = GUARD.fullmatch("".join(f"{line}\n" for line in lines if line))[2]
    return OUR_INCLUDE.sub(lambda included: _code(included[1], seen), LINKAGE.sub("", text))


def _as_one_file(code, guard, before, after=""):
    includes = "".join(sorted(set(SYSTEM_INCLUDE.findall(code))))
    body = before + SYSTEM_INCLUDE.sub("", code) + after
    return f"#ifndef {guard}\n#define {guard}\n{includes}{body}#endif\n"


def joined_c():
    before, after = (f"#ifdef __cplusplus\n{line}\n#endif\n" for line in ['extern "C" {', "}"])
    code = _code("tensorbuf/tensorbuf.h", set())
    return _as_one_file(code, "TENSORBUF_TENSORBUF_H_", before, after)


def joined_cpp():
    code = _code("tensorbuf/tensorbuf.hpp", {"tensorbuf/tensorbuf.h"})
    return _as_one_file(code, "TENSORBUF_TENSORBUF_HPP_", '#include "tensorbuf/tensorbuf.h"\n')
