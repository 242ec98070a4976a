#!/usr/bin/env bash
# Installs what `make test-runtimes` needs into .runtimes/, and builds the examples.
# For Debian or Ubuntu, with micromamba on the PATH. Steps that are done are skipped.
set -euo pipefail
cd "$(dirname "$0")/../.."
home=$PWD/.runtimes
mkdir -p "$home"

once() {
  local mark=$home/$1.done
  shift
  [ -e "$mark" ] || { "$@" && touch "$mark"; }
}
conda_forge() {
  local name=$1
  shift
  micromamba create --quiet --yes --prefix "$home/$name" --override-channels --channel conda-forge "$@"
}

packages=(g++ libopencv-dnn-dev libopencv-imgcodecs-dev libopencv-imgproc-dev nlohmann-json3-dev chromium fonts-noto-cjk)
command -v npm >/dev/null || packages+=(nodejs npm)
if ! dpkg --status "${packages[@]}" >/dev/null 2>&1; then
  sudo=$([ "$(id -u)" = 0 ] || echo sudo)
  $sudo apt-get update -qq
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${packages[@]}"
fi
command -v micromamba >/dev/null || { echo "Install micromamba first: it fetches Python 3.7 and .NET." >&2; exit 2; }

once python3.7 conda_forge python3.7 python=3.7 pip
once tensorflow1 "$home/python3.7/bin/python" -m pip install --quiet --only-binary opencv-python-headless \
  tensorflow==1.15.5 'protobuf<3.21' opencv-python-headless==4.6.0.66
once opencv4 .venv/bin/python -m pip install --quiet --no-deps --target "$home/opencv4" opencv-python-headless==4.14.0.94
once dotnet conda_forge dotnet dotnet-sdk=10

(cd examples/javascript && npm install --silent --no-package-lock --ignore-scripts)
for program in classify read; do
  g++ -std=c++17 -O2 -I/usr/include/opencv4 "examples/cpp/$program.cpp" -o "$home/$program" \
    -lopencv_core -lopencv_imgproc -lopencv_imgcodecs -lopencv_dnn
done
DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_NOLOGO=1 LD_LIBRARY_PATH=$home/dotnet/lib "$home/dotnet/lib/dotnet/dotnet" \
  build examples/csharp --verbosity quiet --disable-build-servers --output "$home/csharp"
