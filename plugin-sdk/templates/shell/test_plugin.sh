#!/bin/sh
# Runs the plugin as the controller would, with no controller.
set -eu

plugin=$(dirname "$0")/plugin.sh
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
export SLUICE_OUTPUTS="$folder/outputs"

# Usage: expect CALL STATUS TEXT. Sends $config, and looks for the text in what the plugin prints.
expect() {
    status=0
    printed=$(echo "{\"execution_id\": \"e1\", \"config\": $config}" | "$plugin" "$1" 2>&1) ||
        status=$?
    case $status:$printed in
    "$2":*"$3"*) echo "ok: $1 exits with $2${3:+: $3}" ;;
    *) fail "$1 should exit with $2 and print '$3', but exited with $status: $printed" ;;
    esac
}

fail() {
    echo "FAILED: $1"
    exit 1
}

config='{"fodler": "/tickets"}'
expect validate 10 "fodler: no such option"
expect run 1 "folder: must be an absolute path"

config=$(jq --null-input --arg folder "$folder" '{$folder}')
expect validate 0 ""
expect run 11 "opened ticket e1"

echo rejected >"$folder/e1"
expect run 10 "ticket e1 is rejected"

echo approved >"$folder/e1"
expect run 0 "ticket e1 is approved"
[ "$(cat "$SLUICE_OUTPUTS")" = ticket=e1 ] || fail "the output is not ticket=e1"

expect abort 0 "ticket e1 is withdrawn"
[ ! -e "$folder/e1" ] || fail "abort has left the ticket"
expect terminate 0 "ticket e1 is withdrawn"
