#!/usr/bin/env bash
# Installs each archive and package, and runs a first program on it. fresh_root.sh runs this.
# usage: first_programs.sh VERSION TOOLCHAINS
set -euo pipefail
cd /job
VERSION=$1 TOOLCHAINS=$2 NAME=tensorbuf-$1 MODEL=/job/model.safetensors

# expect WHAT COMMAND...: the command prints the model's values.
expect() {
  [[ $("${@:2}" | sed 's/\.0//g' | tr -dc '0-9') == 012345 ]] || { echo "failed: $1" && exit 1; }
  echo "ok: $1"
}

# c_project FOLDER CMAKE_LINE CMAKE_OPTION...
c_project() {
  mkdir "$1"
  printf '%s\n' 'cmake_minimum_required(VERSION 3.24)' 'project(first C)' "$2" \
    'add_executable(first /job/first.c)' 'target_link_libraries(first tensorbuf::tensorbuf)' \
    >"$1/CMakeLists.txt"
  cmake -S "$1" -B "$1" "${@:3}" >/dev/null
  cmake --build "$1" --target first --parallel "$(nproc)" >/dev/null
}

# with_pkg_config PLATFORM COMPILER
with_pkg_config() {
  local flags
  read -ra flags < <(PKG_CONFIG_PATH=/job/$NAME-$1/lib/pkgconfig pkg-config --cflags --libs tensorbuf)
  "$2" first.c "${flags[@]}" -Wl,-rpath,"/job/$NAME-$1/lib" -o "first-$1"
}

cat >first.c <<END
#include <stdio.h>
#include <tensorbuf/tensorbuf.h>
#include "check.h"
int main(void) {
  TB_File file;
  TB_Tensor stored, numbers;
  int values[6];
  check(TB_OpenFile("model.safetensors", 0, &file));
  check(TB_FindTensor(file, "w", &stored));
  check(TB_CloneTensor(stored, TB_INT32, 0, &numbers));
  check(TB_TensorRead(numbers, values, sizeof values));
  for (int i = 0; i < 6; ++i) printf("%d ", values[i]);
}
END

(cd dist && sha256sum --check --quiet SHA256SUMS)
dpkg --purge zlib1g-dev &>/dev/null
for archive in dist/"$NAME"-*.tar.gz; do tar --extract --file "$archive"; done
unzip -q dist/*.zip
FIND='find_package(tensorbuf 1.1 REQUIRED)'
c_project glibc "$FIND" -DCMAKE_PREFIX_PATH="/job/$NAME-linux-x86_64"
expect "linux-x86_64, by CMake" glibc/first
with_pkg_config linux-musl-x86_64 musl-gcc
expect "linux-musl-x86_64, by pkg-config" ./first-linux-musl-x86_64
with_pkg_config linux-aarch64 aarch64-linux-gnu-gcc
expect "linux-aarch64, by pkg-config" qemu-aarch64 -L /usr/aarch64-linux-gnu first-linux-aarch64
c_project windows "$FIND" -DCMAKE_PREFIX_PATH="/job/$NAME-windows-x86_64" \
  -DCMAKE_SYSTEM_NAME=Windows -DCMAKE_C_COMPILER=x86_64-w64-mingw32-gcc
export WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml=' WINEPATH=Z:/job/$NAME-windows-x86_64/bin
expect "windows-x86_64, by CMake" wine windows/first.exe
wineserver -k || true

python3 -m venv venv
venv/bin/pip install --quiet --no-index --find-links dist --only-binary :all: tensorbuf
expect wheel venv/bin/python -c "import tensorbuf as tb; print(tb.open('$MODEL')['w'].tolist())"

cat >First.java <<END
void main() throws Exception {
  var values = tensorbuf.TensorFile.open(Path.of("$MODEL")).get("w").cast(tensorbuf.DataType.FLOAT32);
  IO.println(Arrays.toString(values.data().toArray(java.lang.foreign.ValueLayout.JAVA_FLOAT)));
}
END
expect jar "$TOOLCHAINS/jdk/lib/jvm/bin/java" --enable-native-access=ALL-UNNAMED \
  --class-path "dist/$NAME.jar" First.java

export PATH=$PATH:$TOOLCHAINS/node/bin:$TOOLCHAINS/rust/bin:$TOOLCHAINS/dotnet/lib/dotnet
npm install --silent --offline --no-audit "./dist/$NAME.tgz"
expect npm node -p "require('tensorbuf').open('$MODEL').get('w').toTypedArray('float32').join()"

export DOTNET_NOLOGO=1 DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 \
  NUGET_PACKAGES=/job/nuget
mkdir dotnet
cat >dotnet/First.csproj <<END
<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup>
    <OutputType>Exe</OutputType><TargetFramework>net8.0</TargetFramework><UseAppHost>false</UseAppHost>
  </PropertyGroup>
  <ItemGroup><PackageReference Include="Tensorbuf" Version="$VERSION" /></ItemGroup>
</Project>
END
cat >dotnet/First.cs <<END
System.Console.Write(string.Join(' ', Tensorbuf.TensorFile.Open("$MODEL")["w"].ToArray<float>()));
END
dotnet build dotnet --source /job/dist --output dotnet/out --disable-build-servers >/dev/null
expect NuGet dotnet dotnet/out/First.dll

cat >rust/src/main.rs <<END
fn main() -> tensorbuf::Result<()> {
    println!("{:?}", tensorbuf::File::open("$MODEL")?.tensor("w")?.to_vec::<f32>()?);
    Ok(())
}
END
expect crates env -C rust cargo run --quiet --offline

apt-get install -qq -y zlib1g-dev &>/dev/null
c_project source "include(FetchContent)
FetchContent_Declare(tensorbuf URL /job/dist/$NAME.tar.gz)
FetchContent_MakeAvailable(tensorbuf)"
expect "the source archive, by FetchContent" source/first
