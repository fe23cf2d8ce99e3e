#!/usr/bin/env bash
# Formatters, linters and type checkers: first over the whole tree, then each part's own.
# shellcheck source=tools/common.sh
source "$(dirname "$0")/common.sh"

need_packages git clang-format-19 clang-tidy-19 shellcheck
need_venv dev tools/requirements.txt tools/lint-requirements.txt

# check COMMAND... -- PATTERN...: runs the command on the project's files that match.
check() {
  local command=()
  while [[ $1 != -- ]]; do
    command+=("$1")
    shift
  done
  say "${command[*]}"
  git ls-files -z --cached --others --exclude-standard "$@" | xargs -0 "${command[@]}"
}

say generated files
tools/generate/run.sh --check
check clang-format-19 --dry-run --Werror -- '*.c' '*.cc' '*.h' '*.hpp'
check shellcheck --external-sources -- '*.sh' dev .ci/run
check ruff check -- '*.py' '*.pyi'
check ruff format --check -- '*.py' '*.pyi'
check mypy --strict --cache-dir "$BUILD/mypy" -- 'docs/examples/demo/*.py' 'tools/*.py' \
  tests/coverage/summary.py
check python tools/check_layers.py -- {include,capi,core,bindings}/'*.'{c,cc,h,hpp}

# clang-tidy cannot read GCC's precompiled headers. Each of the library's folders is one unit, and
# the analyzer looks into a unit's sources only if "UnifiedSource" is in the path.
build_tests "$BUILD/lint/UnifiedSource" abi_functions -DCMAKE_BUILD_TYPE=Release \
  -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON
say clang-tidy
run-clang-tidy-19 -quiet -p "$BUILD/lint/UnifiedSource" -j "$(nproc)" 2>&1 |
  grep -v 'warnings\? generated'

say "clang-tidy: Windows"
need_packages g++-mingw-w64-x86-64-posix
printf '#include "%s"\n' "$ROOT"/core/{os,port}/windows/*.cc >"$BUILD/lint/UnifiedSource/windows.cc"
mingw=$(x86_64-w64-mingw32-g++-posix -print-file-name=include)/c++
clang-tidy-19 --quiet "$BUILD/lint/UnifiedSource/windows.cc" -- -std=c++20 -I. -Iinclude -DNOMINMAX \
  -target x86_64-w64-mingw32 -nostdinc++ "-isystem$mingw"{,/x86_64-w64-mingw32}

for part in bindings/{opencl,python,java,rust,go,node,dotnet} bindings-smoke; do
  say "lint: $part"
  "$part/dev.sh" lint
done
for part in tests/plugins tests/languages; do
  say "lint: $part"
  "$part/run.sh" lint
done
