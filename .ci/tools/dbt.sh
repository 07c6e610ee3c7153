#!/usr/bin/env bash
# dbt and two adapters, apart from the project because dbt pins many libraries.
# From 1.12, installing dbt-core also downloads a program from outside the registry.
set -euo pipefail
home="$(dirname "$0")/../../.venvs/dbt"
[ -x "$home/bin/dbt" ] && exit 0
uv venv --quiet --clear --no-project "$home"
uv pip install --quiet --compile-bytecode --python "$home" "dbt-core<1.12" dbt-duckdb dbt-postgres
