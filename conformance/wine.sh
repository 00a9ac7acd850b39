#!/bin/sh
# Run lines of cmd.exe with a Windows Python on the path, under Wine (Linux x86-64 only):
#
#     wine.sh 'python -m pip install ".[examples]" && python examples\digits.py'
#     wine.sh 'python -m pip install ".[test]" && python -m pytest -n 2'
#     LC_ALL=ru_RU.UTF-8 wine.sh 'regrad doctor'       in another code page
#
# It stops at the first line that fails. Within a line, Wine 8 goes on after && whatever the status.
# The first call builds the environment under $XDG_CACHE_HOME/regrad-suites/wine, and what pip
# installs stays there. It needs micromamba. Debian's Wine and MinGW's linker are installed if
# this runs as root.
set -eu

: "${1:?usage: wine.sh 'COMMAND LINE'...}"
home=${XDG_CACHE_HOME:-$HOME/.cache}/regrad-suites/wine
version=3.11  # From 3.12 on, Python's `platform` calls a function that Wine 8 lacks.

export WINEPREFIX="$home/prefix" WINEDEBUG=-all
export WINEPATH="Z:$home/python;Z:$home/python/Scripts;Z:$home/python/Library/bin"
# Microsoft's own C and C++ libraries come with Python. With Wine's, NumPy lacks functions and
# XLA crashes. The debugger is off, because a process that crashed would wait in it for ever.
native=ucrtbase,msvcp140,msvcp140_1,msvcp140_2,vcruntime140,vcruntime140_1,concrt140
export WINEDLLOVERRIDES="mscoree,mshtml,winedbg.exe,winemenubuilder.exe=;$native=n,b"
export KMP_AFFINITY=disabled  # PyTorch's OpenMP would ask for a function that Wine 8 lacks.
unset DISPLAY

fail() { echo "wine.sh: $*" >&2; exit 1; }
has() { command -v "$1" >/dev/null; }

build() {
    if ! has wine || ! has x86_64-w64-mingw32-ld; then
        debs="wine wine64 binutils-mingw-w64-x86-64"
        [ "$(id -u)" = 0 ] || fail "first run: apt-get install $debs"
        apt-get update -qq || true  # An unrelated source may be down.
        DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $debs >/dev/null
    fi
    has micromamba || fail "needs micromamba"
    rm -rf "$home/python" "$home/prefix" "$home/ready"
    CONDA_ADD_PIP_AS_PYTHON_DEPENDENCY=false \
        micromamba create -q -y -p "$home/python" --platform win-64 -c conda-forge "python=$version"
    rm -rf "$home/python/lib"  # It is laid out for Linux, and Windows would confuse it with Lib.
    wine winecfg -v win10
    # Wheels built with Rust take their random numbers from a library that Wine 8 lacks.
    library=$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll
    if [ ! -e "$library" ]; then
        printf 'EXPORTS\nProcessPrng = advapi32.SystemFunction036\n' >"$home/random.def"
        x86_64-w64-mingw32-ld --shared --entry 0 -o "$library" "$home/random.def"
    fi
    windows python -m ensurepip
    echo "$version" >"$home/ready"
}

# Python under Wine wants pipes, not files, as its standard streams.
windows() { bash -o pipefail -c ': | wine cmd /c "$@" 2>&1 | cat' - "$@"; }

mkdir -p "$home"
[ "$(cat "$home/ready" 2>/dev/null)" = "$version" ] || build >&2 </dev/null
# Wine would escape the quotes in an argument, which cmd.exe does not understand. The second
# cmd.exe parses what the first has taken from the variable.
for line; do
    REGRAD_LINE=$line windows cmd /c %REGRAD_LINE%
done
