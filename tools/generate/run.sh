#!/usr/bin/env bash
# Rewrites every generated file. With --check, writes nothing and fails if one is stale.
# shellcheck source=tools/common.sh
source "$(dirname "$0")/../common.sh"

need_packages clang-19 libclang1-19 opencl-c-headers
need_venv dev tools/generate/requirements.txt
PYTHONPATH=tools python -m generate "$@"
