#!/bin/sh
# Installs harbor, for its validator of ATIF, into .tools/export/.
set -eu
target=$(cd "$(dirname "$0")/../.." && pwd)/.tools/export

# harbor as a whole needs Python 3.12 and many libraries. The validator needs only pydantic, and runs on 3.11 too.
if [ ! -f "$target/installed" ]; then
    python3 -m pip install -q --disable-pip-version-check --target "$target" --no-deps --no-compile \
        --ignore-requires-python harbor==0.32.0
    touch "$target/installed"
fi
