# shellcheck shell=bash disable=SC2154 # The settings come from bench/lib/gateways.sh.

start_floor() {
    if $refusing; then
        serve "$port" server floor "$port" respond 429 49
    else
        serve "$port" server floor "$port" relay "$upstream_port"
    fi
}
