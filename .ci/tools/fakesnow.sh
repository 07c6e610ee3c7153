#!/usr/bin/env bash
# fakesnow, an emulator of Snowflake. It pins DuckDB, and imports parts of the connector that version 5 dropped.
set -euo pipefail
home="$(dirname "$0")/../../.venvs/fakesnow"
[ -e "$home/installed" ] && exit 0
uv venv --quiet --clear --no-project "$home"
uv pip install --quiet --python "$home" "fakesnow[server]>=0.12" "snowflake-connector-python<5"
touch "$home/installed"
