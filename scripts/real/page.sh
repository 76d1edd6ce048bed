#!/bin/sh
# Installs axe-core, which checks the pages' accessibility, into .tools/page/. Chromium comes from apps.sh.
set -eu
root=$(cd "$(dirname "$0")/../.." && pwd)

sh "$root/scripts/real/apps.sh"
if [ ! -f "$root/.tools/page/node_modules/axe-core/axe.min.js" ]; then
    npm install --silent --no-save --ignore-scripts --prefix "$root/.tools/page" axe-core@4.14.1
fi
