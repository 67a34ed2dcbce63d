#!/bin/sh
# my-plugin: holds a release until a person approves its ticket.
#
# Sluice runs this once for each call. $1 names the call, and the request is JSON on the input.
# The last line of the output is the message, and every line is logged.
set -eu

FAILED=10 RUNNING=11 # 0 is success. Any other status is an error, and the call is repeated.

request=$(cat)
ask() { printf '%s' "$request" | jq --raw-output "$1"; }

problems=$(ask '.config
    | (keys - ["folder"] | .[] + ": no such option"),
      (select(.folder | type != "string" or .[:1] != "/") | "folder: must be an absolute path")')

# Any call can be repeated. The execution id stays the same, so a repeat finds the same ticket.
id=$(ask .execution_id)
ticket=$(ask .config.folder)/$id

# Is asked before the release moves, and changes nothing.
validate() {
    [ -z "$problems" ] || { echo "$problems"; exit $FAILED; }
}

# Is called until it passes or fails the step.
run() {
    [ -z "$problems" ] || { echo "$problems" >&2; exit 1; }
    if [ ! -e "$ticket" ]; then
        touch "$ticket"
        echo "opened ticket $id" >&2
    fi

    decision=$(cat "$ticket")
    case $decision in
    approved)
        echo "ticket=$id" >>"$SLUICE_OUTPUTS"
        echo "ticket $id is approved"
        ;;
    rejected)
        echo "ticket $id is rejected"
        exit $FAILED
        ;;
    *)
        echo "write approved or rejected to $ticket"
        exit $RUNNING
        ;;
    esac
}

# Terminate and Abort can come twice, or when no Run did.
withdraw() {
    [ -z "$problems" ] || { echo "no ticket was opened"; return; }
    rm -f "$ticket"
    echo "ticket $id is withdrawn"
}

case $1 in
validate) validate ;;
run) run ;;
terminate | abort) withdraw ;;
*) echo "my-plugin does not serve $1" >&2; exit 1 ;;
esac
