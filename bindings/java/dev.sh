#!/usr/bin/env bash
# Tests, lints, formats or benchmarks the Java package. usage: dev.sh test | lint | format | bench
# shellcheck source=tools/common.sh
source "$(dirname "$0")/../../tools/common.sh"

HERE=$ROOT/bindings/java
JAR=$BUILD/java/target/tensorbuf.jar
SYSTEM_TRUST_STORE=/etc/ssl/certs/java/cacerts

is_new_jdk() {
  [[ -x $1/bin/javac && $(cat "$1/release" 2>/dev/null) =~ JAVA_VERSION=\"([0-9]+) ]] &&
    ((BASH_REMATCH[1] >= 22))
}

# Prints the home of a JDK 22 or later, or returns 1.
find_jdk() {
  local home on_path
  on_path=$(readlink -f "$(command -v javac)" || true)
  for home in "${JAVA_HOME:-}" "${on_path%/bin/javac}" /usr/lib/jvm/*; do
    if is_new_jdk "$home"; then
      echo "$home"
      return
    fi
  done
  try_conda jdk openjdk=25 && echo "$BUILD/conda/jdk/lib/jvm"
}

need_toolchain() {
  if ! JAVA_HOME=$(find_jdk) || ! { command -v mvn >/dev/null || try_packages maven; }; then
    no_toolchain Java
    exit 0
  fi
  export JAVA_HOME PATH=$JAVA_HOME/bin:$PATH
}

# maven FOLDER ARG...: with a repository of its own, so that nothing is installed in the user's.
maven() {
  local options="-XX:TieredStopAtLevel=1 --enable-native-access=ALL-UNNAMED"
  options+=" -Dsun.misc.unsafe.memory.access=allow"
  # Conda's JDK has its own list of authorities, which lacks any that this machine adds.
  if [[ $JAVA_HOME == "$BUILD"/conda/* && -r $SYSTEM_TRUST_STORE ]]; then
    options+=" -Djavax.net.ssl.trustStore=$SYSTEM_TRUST_STORE"
  fi
  MAVEN_OPTS="$options ${MAVEN_OPTS:-}" \
    mvn --batch-mode --no-transfer-progress -Dmaven.repo.local="$BUILD/java/repository" \
    --file "$1/pom.xml" "${@:2}"
}

# The example has no protobuf, and reaches the library only through the installed jar.
test_example() {
  say "the example, as a separate Maven project"
  project=$(mktemp -d)
  trap 'rm -rf "$project"' EXIT
  cp -r "$HERE/example/." "$project"
  cd "$project"
  maven . --quiet compile
  printf '\x40\0\0\0\0\0\0\0%-64s\0\0\xc0\x3f\0\0\0\xc0\0\0\x40\x40\0\0\x80\x40' \
    '{"w":{"dtype":"F32","shape":[2,2],"data_offsets":[0,16]}}' >model.safetensors
  java --enable-native-access=ALL-UNNAMED --class-path "$JAR:target/classes" \
    example.Main model.safetensors | diff expected.txt -
  java --enable-native-access=tensorbuf --module-path "$JAR" --add-modules tensorbuf \
    --class-path target/classes example.Main model.safetensors | diff expected.txt -
}

case ${1:-} in
  test)
    need_toolchain
    build_library
    maven "$HERE" install
    test_example
    ;;
  lint)
    need_toolchain
    maven "$HERE" --quiet spotless:check test-compile
    javac -Xlint:all -Werror --class-path "$BUILD/java/target/classes" -d "$BUILD/java/lint" \
      "$HERE"/bench/*.java "$HERE"/example/src/main/java/example/*.java
    ;;
  format)
    need_toolchain
    maven "$HERE" --quiet spotless:apply
    ;;
  bench)
    need_toolchain
    build_library
    maven "$HERE" --quiet package -Dmaven.test.skip
    java --enable-native-access=ALL-UNNAMED --class-path "$JAR" "$HERE/bench/VirtualThreads.java"
    ;;
  *) die "usage: $0 test | lint | format | bench" ;;
esac
