# shellcheck shell=bash
# Sourced by the scripts in this folder: where things are, and how to complain.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${SLUICE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/sluice}

export PATH=${KUBEBUILDER_ASSETS:+$KUBEBUILDER_ASSETS:}$cache/bin:$cache/venv/bin:$PATH
export PYTHONPATH=$root/test/sandbox${PYTHONPATH:+:$PYTHONPATH}

say() { echo "${0##*/}: $*" >&2; }
die() { say "$@"; exit 1; }
have() { command -v "$1" >/dev/null; }

# Prints the comment at the top of the calling script, which is its manual.
usage() { sed -n '2,/^\([^#]\|$\)/s/^# \?//p' "$0"; }

# Runs a command, and shows its output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || { echo "$output" >&2; return 1; }
}

# Says that something is left out for want of a toolchain. In CI that is a failure.
skip() {
    [[ ${CI:-} != true ]] || die "CI skips nothing, but cannot run $*"
    say "skipped $*"
}

# Configures the sanitized build that scripts/test runs and scripts/lint reads.
test_build=$root/build-test
configure_test_build() {
    quietly cmake -S "$root" -B "$test_build" -G Ninja -DCMAKE_BUILD_TYPE=Debug -DBUILD_TESTING=ON \
        -DSLUICE_SANITIZE=address,undefined -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
}

# Builds the simulator with optimisation, for scripts/simulate and for the seeds of scripts/fuzz.
bench_build=$root/build-bench
simulator=$bench_build/test/sim/sim
build_simulator() {
    "$root/scripts/setup" test
    quietly cmake -S "$root" -B "$bench_build" -G Ninja -DSLUICE_GO_PLUGINS=OFF
    quietly cmake --build "$bench_build" --target "${simulator##*/}"
}
