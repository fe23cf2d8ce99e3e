#!/usr/bin/env bash
# Runs random operations on 8 threads against the release library: 100 million, or as many as given.
# shellcheck source=tools/common.sh
source "$(dirname "$0")/../../tools/common.sh"

build_tests "$BUILD" model_stress -DCMAKE_BUILD_TYPE=Release
"$BUILD/tests/model/model_stress" "${1:-100000000}"
