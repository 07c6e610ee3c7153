#!/usr/bin/env bash
# geckodriver, which drives Firefox, from conda-forge. Debian has only the browser.
set -euo pipefail
home="$(cd "$(dirname "$0")/../.." && pwd)/.venvs/geckodriver"
[ -x "$home/bin/geckodriver" ] || micromamba create --quiet --yes --prefix "$home" --channel conda-forge geckodriver
