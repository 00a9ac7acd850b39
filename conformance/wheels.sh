#!/bin/sh
# Ask pip whether regrad and its extras resolve to wheels on other platforms. Nothing is installed.
#
#     wheels.sh [PYTHON_VERSION...]      the default is 3.11 and 3.14
#
# pip reads markers such as sys_platform from this machine, whatever the platform.
set -eu
cd "$(dirname "$0")/.."
[ $# -gt 0 ] || set -- 3.11 3.14
status=0

resolve() {
    name=$1 extras=$2
    shift 2
    if "${PYTHON:-python3}" -m pip install -q --dry-run --ignore-installed --target unused \
        --only-binary :all: --python-version "$version" $(printf ' --platform %s' "$@") ".[$extras]"
    then echo "$name, Python $version: resolved"
    else echo "$name, Python $version: FAILED"; status=1
    fi
}

for version; do
    resolve Windows dev win_amd64
    resolve "macOS 14 on Arm" dev macosx_14_0_arm64
    resolve "Linux on Arm" dev,cuda manylinux2014_aarch64 $(seq -f manylinux_2_%g_aarch64 17 28)
done
exit $status
