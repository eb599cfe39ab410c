# shellcheck shell=bash
# What every script starts with: strict mode, the checkout as working folder, and messages.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.." || exit

say() {
    printf '%s\n' "$*" >&2
}

die() {
    say "${0##*/}: $*"
    exit 1
}

# Runs a command and shows its output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || {
        say "$output"
        return 1
    }
}

# Prints the comment that opens the running script.
usage() {
    sed -n '2,/^$/s/^# \?//p' "scripts/${0##*/}"
}
