#!/usr/bin/env bash
# Spark with its Connect server. It needs Java 17 or later.
set -euo pipefail
home="$(dirname "$0")/../../.venvs/spark"
[ -e "$home/installed" ] && exit 0
uv venv --quiet --clear --no-project "$home"
uv pip install --quiet --python "$home" "pyspark>=4.1"
touch "$home/installed"
