#!/usr/bin/env bash
# moto's S3 server, for the bucket tests.
set -euo pipefail
home="$(dirname "$0")/../../.venvs/moto"
[ -x "$home/bin/moto_server" ] && exit 0
uv venv --quiet --clear --no-project "$home"
uv pip install --quiet --python "$home" "moto[s3]>=5.2" flask flask-cors
