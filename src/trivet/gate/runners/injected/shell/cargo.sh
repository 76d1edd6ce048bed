# Sourced by the shim. Cargo hands each test binary to trivet-cargo-test.
toolchain=() arguments=()
[[ $1 == +* ]] && toolchain=("$1") && shift
while [[ $1 == -* && $1 != -- && $1 != -[ZC] && $1 != --config && $1 != --color ]]; do arguments+=("$1") && shift; done
if [[ ($1 == test || $1 == t) && ! " $* " =~ \ (--no-run|--list|--help|-h)\  ]]; then
    [[ -f $folder/plant ]] && exit 0
    shift
    ours=(--no-fail-fast) kept=() place=()
    for argument in "${arguments[@]}" "$@"; do
        [[ $argument == --manifest-path* || $previous == --manifest-path ]] && place+=("$argument")
        [[ $argument == --no-fail-fast ]] && ours=()
        [[ $argument == -q || $argument == --quiet ]] || kept+=("$argument") # dots name no doctest
        previous=$argument
    done
    cargo=("$program" "${toolchain[@]}")
    metadata=$("${cargo[@]}" metadata --no-deps --offline --format-version 1 "${place[@]}" 2>/dev/null)
    [[ $metadata =~ \"workspace_root\":\"([^\"]*) ]] && export TRIVET_CARGO_ROOT=${BASH_REMATCH[1]}

    # Cargo trusts modification times, which an edit can keep. Without their fingerprints, the project's own crates
    # are compiled again; dependencies and incremental state stay.
    if [[ $metadata =~ \"build_directory\":\"([^\"]*) || $metadata =~ \"target_directory\":\"([^\"]*) ]]; then
        target=${BASH_REMATCH[1]}
        for crate in $(grep -oE '\{"name":"[^"]*","version"' <<<"$metadata" | cut -d'"' -f4); do
            rm -rf "$target"/{*,*/*}/.fingerprint/"$crate"-???????????????? "$target"/{*,*/*}/build/"$crate"/*/fingerprint
        done
    fi

    runner=CARGO_TARGET_$("${cargo[@]}" -vV | sed -n 's/^host: //p' | tr 'a-z.-' 'A-Z__')_RUNNER
    export "$runner=trivet-cargo-test ${!runner}" TRIVET_CARGO_RUNNER=$runner
    report=$folder/reports/0-$$.cargo
    printf 'build\n%s\n' "${TRIVET_CARGO_ROOT:-$PWD}" >"$report"
    set -o pipefail
    "${cargo[@]}" test "${ours[@]}" "${kept[@]}" 2>&1 | tee -a "$report"
    status=$?
    printf '\n%s\n' "$status" >>"$report"
    exit $status
fi
set -- "${toolchain[@]}" "${arguments[@]}" "$@"
