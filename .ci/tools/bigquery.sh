#!/usr/bin/env bash
# bqemulator, an emulator of BigQuery. It needs numpy without saying so, and a compiled parser halves its time.
set -euo pipefail
home="$(dirname "$0")/../../.venvs/bigquery"
[ -e "$home/installed" ] && exit 0
uv venv --quiet --clear --no-project "$home"
uv pip install --quiet --python "$home" "bqemulator>=1.4" numpy "sqlglot[c]"
touch "$home/installed"
