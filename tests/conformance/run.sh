#!/usr/bin/env bash
# Runs the cases that every package must pass. usage: run.sh LANGUAGE RUNNER_COMMAND...
# shellcheck source=tools/common.sh
source "$(dirname "$0")/../../tools/common.sh"

need_venv dev tools/requirements.txt tests/oracle/requirements.txt
python tests/conformance/check.py "$@"
