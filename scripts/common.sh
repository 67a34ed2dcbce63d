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
usage() { sed -n '2,/^[^#]/s/^# \?//p' "$0"; }
