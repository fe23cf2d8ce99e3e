#!/usr/bin/env bash
# The Java package. usage: dev.sh test | lint | format | package | bench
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

# run_example JAVA_OPTION...
run_example() {
  python tests/install/main_job.py java "$@" example.Main | diff "$HERE/example/expected.txt" -
}

# The example has no protobuf, and reaches the library only through the installed jar.
test_example() {
  say "the example, as a separate Maven project"
  need_venv dev tests/install/requirements.txt
  project=$(mktemp -d --tmpdir 'tensorbuf example.XXXXXX')
  trap 'rm -rf "$project"' EXIT
  cp -r "$HERE/example/." "$JAR" "$project"
  maven "$project" --quiet compile
  run_example --enable-native-access=ALL-UNNAMED \
    --class-path "$project/tensorbuf.jar:$project/target/classes"
  run_example --enable-native-access=tensorbuf --module-path "$project/tensorbuf.jar" \
    --add-modules tensorbuf --class-path "$project/target/classes"
  (cd "$project" && jar --extract --file tensorbuf.jar META-INF/LICENSE)
  cmp LICENSE "$project/META-INF/LICENSE"
}

make_jar() {
  need_toolchain
  build_library
  maven "$HERE" --quiet package -Dmaven.test.skip
}

case ${1:-} in
  test)
    need_toolchain
    build_library
    maven "$HERE" install
    test_example
    LC_ALL=C.UTF-8 tests/conformance/run.sh java java --enable-native-access=ALL-UNNAMED \
      --class-path "$JAR" "$HERE/src/test/conformance/Runner.java"
    ;;
  lint)
    need_toolchain
    maven "$HERE" --quiet spotless:check test-compile
    javac -Xlint:all -Werror --class-path "$BUILD/java/target/classes" -d "$BUILD/java/lint" \
      "$HERE"/bench/*.java "$HERE"/src/test/conformance/*.java \
      "$HERE"/example/src/main/java/example/*.java
    ;;
  format)
    need_toolchain
    maven "$HERE" --quiet spotless:apply
    ;;
  package) make_jar ;;
  bench)
    make_jar
    for program in "$HERE"/bench/*.java; do
      java --enable-native-access=ALL-UNNAMED --class-path "$JAR" "$program"
    done
    ;;
  *) die "usage: $0 test | lint | format | package | bench" ;;
esac
