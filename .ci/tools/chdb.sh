#!/usr/bin/env bash
# chdb, the ClickHouse engine as a library, which tests/warehouses/clickhouse_front.py serves over HTTP.
set -euo pipefail
home="$(dirname "$0")/../../.venvs/chdb"
[ -e "$home/installed" ] && exit 0
uv venv --quiet --clear --no-project "$home"
uv pip install --quiet --python "$home" "chdb>=4.4"
touch "$home/installed"
