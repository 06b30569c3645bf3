#!/bin/sh
# Usage: system.sh build|browser
# Installs the missing system packages where that needs no password. Otherwise it prints the line
# to run, and fails.
set -eu

missing=
case $1 in
build)
    "$PYTHON" -c 'import ensurepip' 2>/dev/null || missing="$missing python3-venv"
    headers=$("$PYTHON" -c 'import sysconfig; print(sysconfig.get_path("include"))')
    [ -f "$headers/Python.h" ] || missing="$missing python3-dev"
    command -v cmake >/dev/null || missing="$missing cmake"
    command -v c++ >/dev/null || missing="$missing g++"
    /sbin/ldconfig -p | grep -q libOSMesa || missing="$missing libosmesa6"
    ;;
browser)
    command -v chromium >/dev/null || missing=chromium
    ;;
esac
[ -n "$missing" ] || exit 0

[ "$(id -u)" = 0 ] && as_root=env || as_root='sudo -n env'
if command -v apt-get >/dev/null && $as_root true 2>/dev/null; then
    echo "Installing:" $missing >&2
    $as_root apt-get -qq update
    $as_root DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends $missing >/dev/null
else
    echo "System packages are missing. Run: sudo apt-get install" $missing >&2
    exit 1
fi
