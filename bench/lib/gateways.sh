# shellcheck shell=bash
# Measures gateways. Each has one worker and one limit keyed by X-Api-Key, answers /local itself and
# proxies the rest. A contender NAME is a function, start_NAME, that follows the settings below.

source "$(dirname "${BASH_SOURCE[0]}")/case.sh"

# What a case may change.
refusing=false # each key may pass once, and has
logging=false
tls=false # a second listener, which the load then goes to
keys=100000
key_header="X-Api-Key: key-############"
upstream_mode=(respond 200 13)
load_options=()

source bench/contenders/floor.sh
source bench/contenders/haproxy.sh
source bench/contenders/headgate.sh
source bench/contenders/nginx.sh

# serve PORT server|client COMMAND...: starts a server as process $!, and waits until it listens.
serve() {
    launch "${@:2}" >"$scratch/$1.out" 2>"$scratch/$1.err"
    await $! is_listening "$1" || die "$3 did not start: $(<"$scratch/$1.err")"
}

make_certificate() {
    [[ -f $scratch/site.pem ]] ||
        quietly openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 \
            -subj /CN=localhost -keyout "$scratch/site.pem.key" -out "$scratch/site.pem"
}

# Starts an upstream and a contender afresh. A start_NAME function may add to $contender_options.
start_gateway() {
    upstream_port=$(free_port)
    serve "$upstream_port" client floor "$upstream_port" "${upstream_mode[@]}"
    port=$(free_port)
    tls_port=$(free_port)
    target_options=(--port "$port")
    contender_options=()
    if $tls; then
        make_certificate
        target_options=(--port "$tls_port" --tls)
    fi
    "start_$1"
    gateway_pid=$!
}

stop_gateway() {
    stop "$gateway_pid"
    stop_all
    rm -f "$scratch"/*.out "$scratch/access.log"
}

# Puts every key in the contender's table, and so spends its one pass if $refusing.
use_each_key() {
    pinned client load --port "$port" --header "$key_header" --keys "$keys" \
        --requests "$keys" --seconds 60 --connections 8 --depth 32 "${contender_options[@]}" \
        --path /local >/dev/null
}

send_load() {
    local status=200
    ! $refusing || status=429
    pinned client load "${target_options[@]}" --header "$key_header" --keys "$keys" \
        --expect "$status" "${load_options[@]}" "${contender_options[@]}" "$@"
}

# A log that drops lines is cheap for the wrong reason.
check_log() {
    local lines
    stop "$gateway_pid"
    lines=$(cat "$scratch/$port.out" "$scratch/access.log" 2>/dev/null | wc -l) || true
    ((lines >= $2)) || die "$1 logged $lines lines for $2 requests"
}

# One reading of a contender's CPU time a request, and of its latency if the load has a fixed rate.
measure_cost() {
    local contender=$1 result responses seconds p99 total_before user_before total user
    start_gateway "$contender"
    [[ $contender == floor ]] || use_each_key
    send_load --seconds 0.2 >/dev/null
    if [[ -n ${BENCH_PERF:-} && $contender == headgate* ]]; then
        launch client perf record --quiet -e cpu-clock -g --pid "$gateway_pid" --output "$BENCH_PERF"
    fi
    read -r total_before user_before < <(cpu_microseconds "$gateway_pid")
    result=$(send_load --seconds "$BENCH_SECONDS") || die "$contender failed under load"
    read -r total user < <(cpu_microseconds "$gateway_pid")
    read -r responses seconds p99 <<<"$result"
    ! $logging || check_log "$contender" "$responses"
    stop_gateway
    record "$contender" cpu_us "$(calculate "($total - $total_before) / $responses")"
    record "$contender" user_us "$(calculate "($user - $user_before) / $responses")"
    record "$contender" requests/s "$(calculate "$responses / $seconds")"
    record "$contender" p99_us "$p99"
}

compare_costs() {
    interleave measure_cost "$@"
    show cpu_us user_us requests/s
}

best_peer() {
    lowest "$1" nginx haproxy
}
