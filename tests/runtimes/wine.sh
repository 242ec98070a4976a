#!/usr/bin/env bash
# Runs a Windows program under Wine, with the Windows build of Python on its path: wine.sh python -V
home=$(cd "$(dirname "$0")/../.." && pwd)/.runtimes
python=Z:${home//\//\\}\\windows\\python
export WINEPREFIX=$home/windows/wine WINEDEBUG=-all WINEPATH="$python;$python\\Library\\bin" LC_ALL=C.UTF-8
# No offer to install .NET or a browser, and no debugger. Microsoft's C and C++ runtimes take the place of Wine's,
# under which TensorFlow fails to load after ONNX Runtime.
runtimes=ucrtbase,msvcp140,msvcp140_1,msvcp140_2,vcruntime140,vcruntime140_1,concrt140,vcomp140
export WINEDLLOVERRIDES="mscoree,mshtml,winedbg.exe=;$runtimes=n,b"
exec wine "$@"
