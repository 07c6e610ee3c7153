#!/usr/bin/env bash
# Azurite, Microsoft's emulator of Azure Blob Storage, for the bucket tests.
set -euo pipefail
home="$(dirname "$0")/../../.venvs/azurite"
[ -x "$home/node_modules/.bin/azurite-blob" ] && exit 0
npm install --silent --no-audit --no-fund --prefix "$home" azurite@3
