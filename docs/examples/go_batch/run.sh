#!/usr/bin/env bash
# Lints and runs the Go example, which batches images for ONNX Runtime.
# shellcheck source=tools/common.sh
source "$(dirname "$0")/../../../tools/common.sh"
# shellcheck source=tests/interop/runtimes.sh
source tests/interop/runtimes.sh

MODEL=$BUILD/go_batch.onnx

build_library
need_c_runtimes
need_python_runtimes
get_go || die "could not install Go"
export CC=gcc CGO_ENABLED=1 CGO_CFLAGS="-I$ROOT/include"
export CGO_LDFLAGS="-L$BUILD/lib -Wl,-rpath,$BUILD/lib"

cd docs/examples/go_batch
lint_go
python -c 'import onnx, sys; onnx.save(onnx.parser.parse_model(sys.stdin.read()), sys.argv[1])' \
  "$MODEL" <model.onnxtxt
# Without -a, Go reuses what it has cached, whatever has changed in the C library or its headers.
go run -a . "$C_RUNTIMES/lib/libonnxruntime.so" "$MODEL"
