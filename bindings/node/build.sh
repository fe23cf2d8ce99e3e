#!/bin/sh
# Builds the package into dist/. npm runs this when it packs it, or installs it from git.
set -eu
cd "$(dirname "$0")"
root=../..
rm -rf dist
tsc

library=${TENSORBUF_LIB_DIR:-}
if [ -z "$library" ]; then
  cmake -S $root -B $root/build/node/library --log-level=WARNING
  cmake --build $root/build/node/library --target tensorbuf --parallel "$(nproc)"
  library=$root/build/node/library/lib
fi
cp "$library/libtensorbuf.so.1" dist

# It is not linked to the library, but picks a copy of it when it is loaded.
"${CXX:-c++}" -std=c++20 -O2 -s -shared -fPIC -fno-plt -fvisibility=hidden -Wall -Wextra -Wshadow \
  -I.. -I$root/include -isystem $root/node_modules/node-api-headers/include native/*.cc \
  -Wl,-z,nodelete -ldl -o dist/tensorbuf.node
