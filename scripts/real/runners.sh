#!/bin/sh
# Installs the test runners that the gate reads into .tools/runners/, each at an old and a new version where that matters.
# They stay off .tools/bin: each test puts the versions that it means on its own PATH.
set -eu
tools=$(cd "$(dirname "$0")/../.." && pwd)/.tools/runners
mkdir -p "$tools"
cd "$tools"

conda() {
    [ -f "$1/installed" ] && return
    micromamba create -y -q -p "$tools/$1" -c conda-forge "$2"
    touch "$1/installed"
}

python() {
    [ -f "$1/installed" ] && return
    python3 -m venv "$1"
    folder=$1 && shift
    "$folder/bin/pip" install -q --disable-pip-version-check "$@"
    touch "$folder/installed"
}

packages() {
    [ -f "$1/installed" ] && return
    folder=$1 && shift
    PATH="$tools/node-new/bin:$PATH" npm install --silent --no-audit --no-fund --no-package-lock --prefix "$folder" "$@"
    touch "$folder/installed"
}

conda go go-nocgo=1.26.2
conda go-old go-nocgo=1.19.9
conda node-new nodejs=26.8.2
conda node-old 'nodejs=20.20.*'
conda rust rust=1.96.0
python python-new pytest==9.2.0 pytest-xdist==3.9.0 coverage==7.10.7 django==5.2 tox==4.30.3 uv==0.14.0
python python-old pytest==6.2.5
python python-subtests pytest==7.4.4 pytest-subtests==0.13.1
packages js-new jest@30.5.2 vitest@5.1.2 yarn@1.22.22 pnpm@10.18.0 mocha@11.7.4 happy-dom@20.0.0
packages js-vite6 vitest@3.2.7 vite@6.4.6
packages js-old jest@27.5.1 vitest@1.6.1

# Compiling Go's standard library takes longer than all of its tests here, so it is done once.
if [ ! -f go-cache/installed ]; then
    mkdir -p go-warm
    printf 'package warm\nimport "testing"\nfunc TestWarm(*testing.T) {}\n' >go-warm/warm_test.go
    for go in go go-old; do GOCACHE=$tools/go-cache "$go/bin/go" test go-warm/warm_test.go >/dev/null; done
    touch go-cache/installed
fi
