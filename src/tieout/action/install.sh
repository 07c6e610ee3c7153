#!/usr/bin/env bash
# Installs tieout in $FOLDER/venv, apart from the job's packages. uv brings a newer Python if the runner has none.
set -euo pipefail

fail() {
  echo "::error title=tieout::$1"
  exit 1
}

extras=$(printf %s "$INPUT_EXTRAS" | tr -s ', \n' , | sed 's/^,//; s/,$//')
[[ $extras =~ ^[a-z,]*$ ]] || fail "The extras input takes names such as snowflake, separated by commas."
[[ $INPUT_TIEOUT_VERSION =~ ^[A-Za-z0-9._/-]*$ ]] || fail "The tieout-version input takes a git tag, branch or commit."
source=$(cd -- "${INPUT_INSTALL_FROM:-$GITHUB_ACTION_PATH}" && pwd) || fail "The install-from input is not a folder."

if [ -z "$INPUT_TIEOUT_VERSION" ]; then
  requirement="${source}[$extras]"
elif [ -n "$ACTION_REPOSITORY" ] && [ -z "$INPUT_INSTALL_FROM" ]; then
  requirement="tieout[$extras] @ git+$GITHUB_SERVER_URL/$ACTION_REPOSITORY@$INPUT_TIEOUT_VERSION"
else
  requirement="tieout[$extras] @ git+file://${source// /%20}@$INPUT_TIEOUT_VERSION"
fi

# From here on, the repository's own uv settings and Python version are out of sight.
cd "$FOLDER"
unset PYTHONPATH VIRTUAL_ENV UV_CONSTRAINT UV_OVERRIDE PIP_CONSTRAINT PIP_REQUIRE_VIRTUALENV
if ! uv=$(command -v uv); then
  python3 -I -m pip install --quiet --disable-pip-version-check --target installer uv
  uv=installer/bin/uv
fi
"$uv" venv --quiet --no-project --python ">=3.11" venv
"$uv" pip install --quiet --python venv/bin/python "$requirement"
