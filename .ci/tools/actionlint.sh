#!/usr/bin/env bash
# actionlint, which checks the example workflows.
set -euo pipefail
home="$(cd "$(dirname "$0")/../.." && pwd)/.venvs/actionlint"
if [ -x "$home/bin/actionlint" ] || command -v actionlint >/dev/null; then exit 0; fi
micromamba create --quiet --yes --prefix "$home" --channel conda-forge actionlint
