#!/usr/bin/env bash
# Checks the libraries' formatting, and builds their packages with warnings as errors. Then it builds the examples and
# the conformance runners as a user would: in folders of their own, on those packages alone.
# Give any of dotnet, cpp and js to build only those.
set -euo pipefail
cd "$(dirname "$0")/../.."
root=$PWD home=$PWD/.runtimes
source tests/runtimes/environment.sh
quietly() { "$@" >"$home/build.log" 2>&1 || { cat "$home/build.log" >&2; exit 1; }; }

build_dotnet() {
  rm -rf "$NUGET_PACKAGES/slimheads"
  quietly dotnet pack clients/dotnet --output "$RestoreSources"
  quietly dotnet format whitespace clients/dotnet --folder --exclude clients/dotnet/obj --verify-no-changes
  cp -r examples/dotnet "$built/example"
  cp -r examples/plain/csharp "$built/plain"
  mkdir "$built/runner"
  cp clients/conformance/runners/Runner.* "$built/runner"
  for program in example plain; do quietly dotnet publish "$built/$program" --output "$built/$program/out"; done
  quietly dotnet build "$built/runner" --configuration Release
  cp "$home/nuget/onnxruntime/libonnxruntime.so" "$built/runner/bin/Release/net48"
}

build_cpp() {
  git ls-files --cached --others --exclude-standard '*.cpp' '*.hpp' | xargs clang-format --dry-run --Werror
  local prefixes="-DCMAKE_PREFIX_PATH=$built/installed;$home/onnxruntime"
  quietly cmake -S clients/cpp -B "$home/cpp-objects" "$prefixes" -DCMAKE_CXX_FLAGS=-Werror
  quietly cmake --build "$home/cpp-objects" --parallel 2
  quietly cmake --install "$home/cpp-objects" --prefix "$built/installed"
  cp -r examples/cpp "$built/example"
  cp -r clients/conformance/runners "$built/runner"
  for program in "$built"/{example,runner}; do
    quietly cmake -S "$program" -B "$program/out" "$prefixes" -DCMAKE_CXX_FLAGS=-O1
    quietly cmake --build "$program/out"
  done
  g++ -std=c++17 -I/usr/include/opencv4 examples/plain/classify.cpp -o "$built/classify" \
    -lopencv_core -lopencv_imgproc -lopencv_imgcodecs -lopencv_dnn
}

build_js() {
  cd clients/js
  quietly npm install --no-package-lock --ignore-scripts
  quietly npm run lint
  quietly npm pack --pack-destination "$built"
  cd "$built"
  cp "$root"/examples/js/main.mjs "$root"/clients/conformance/runners/runner.mjs .
  echo '{"private": true}' >package.json
  quietly npm install --ignore-scripts ./slimheads-*.tgz
}

for language in ${@:-dotnet cpp js}; do
  built=$home/built/$language
  rm -rf "$built"
  mkdir -p "$built"
  ("build_$language")
done
