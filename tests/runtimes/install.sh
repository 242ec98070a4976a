#!/usr/bin/env bash
# Installs what `make test-runtimes` needs into .runtimes/.
# For Debian or Ubuntu, with micromamba on the PATH. Steps that are done are skipped.
set -euo pipefail
cd "$(dirname "$0")/../.."
home=$PWD/.runtimes
mkdir -p "$home"

once() {
  local mark=$home/$1.done
  shift
  if [ ! -e "$mark" ]; then
    "$@"
    touch "$mark"
  fi
}
conda_forge() {
  local name=$1
  shift
  micromamba create --quiet --yes --prefix "$home/$name" --override-channels --channel conda-forge "$@"
}
# Its headers, with the Python wheel's library, which needs no newer C++ runtime than the system's.
onnxruntime_for_cpp() {
  conda_forge onnxruntime 'onnxruntime-cpp=*=*cpu*'
  rm -r "$home/onnxruntime/lib"
  mkdir "$home/onnxruntime/lib"
  cp .venv/lib/*/site-packages/onnxruntime/capi/libonnxruntime.so.* "$home/onnxruntime/lib/libonnxruntime.so.1"
  ln -s libonnxruntime.so.1 "$home/onnxruntime/lib/libonnxruntime.so"
}

# The Windows build of Python, with the packages of the full and of the light install, for Wine.
windows() {
  rm -rf "$home/windows"
  conda_forge windows/python --platform win-64 python=3.11
  local pip=(.venv/bin/python -m pip install --quiet --upgrade --no-compile --no-deps --only-binary=:all:)
  pip+=(--platform win_amd64 --python-version 3.11)
  "${pip[@]}" --target "$home/windows/full" --requirement requirements.txt colorama
  "${pip[@]}" --target "$home/windows/light" --requirement requirements-runtime.txt
  # Packages in Rust take their random numbers from a library that Wine 8 lacks. This one forwards to an older call.
  printf 'LIBRARY bcryptprimitives\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n' >"$home/windows/random.def"
  x86_64-w64-mingw32-ld --shared --entry 0 -o "$home/windows/python/bcryptprimitives.dll" "$home/windows/random.def"
  # As Windows 7, which Wine 8 pretends to be, Python loses empty messages between processes, and hangs.
  tests/runtimes/wine.sh winecfg -v win10
}

packages=(g++ cmake clang-format libopencv-dev libicu-dev nlohmann-json3-dev mono-devel chromium fonts-noto-cjk)
packages+=(wine wine64 binutils-mingw-w64-x86-64)
command -v npm >/dev/null || packages+=(nodejs npm)
if ! dpkg --status "${packages[@]}" >/dev/null 2>&1; then
  sudo=$([ "$(id -u)" = 0 ] || echo sudo)
  $sudo apt-get update -qq
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${packages[@]}" >/dev/null
fi
command -v micromamba >/dev/null || { echo "Install micromamba first: it fetches Python 3.7 and .NET." >&2; exit 2; }

once python3.7 conda_forge python3.7 python=3.7 pip
once tensorflow1 "$home/python3.7/bin/python" -m pip install --quiet --only-binary opencv-python-headless \
  tensorflow==1.15.5 'protobuf<3.21' opencv-python-headless==4.6.0.66
once opencv4 .venv/bin/python -m pip install --quiet --no-deps --target "$home/opencv4" opencv-python-headless==4.14.0.94
# It holds a copy of the pretrained recogniser.
once rapidocr .venv/bin/python -m pip install --quiet --no-deps --target "$home/rapidocr" rapidocr==3.10.1
once dotnet8 conda_forge dotnet dotnet-sdk=8
once onnxruntime onnxruntime_for_cpp
once "windows-$(cat requirements*.txt | cksum | cut -d' ' -f1)" windows
once nuget tests/runtimes/nuget_feed.sh
