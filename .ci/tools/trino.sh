#!/usr/bin/env bash
# Trino's server from conda-forge, which brings the Java that it needs.
set -euo pipefail
home="$(cd "$(dirname "$0")/../.." && pwd)/.venvs/trino"
[ -e "$home/installed" ] && exit 0
rm -rf "$home"
micromamba create --quiet --yes --prefix "$home" --channel conda-forge "trino-server>=434"
touch "$home/installed"
