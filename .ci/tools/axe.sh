#!/usr/bin/env bash
# axe-core, which checks the accessibility of the pages.
set -euo pipefail
home="$(dirname "$0")/../../.venvs/axe"
[ -e "$home/node_modules/axe-core/axe.min.js" ] && exit 0
npm install --silent --no-audit --no-fund --prefix "$home" axe-core@4
