# shellcheck shell=bash
# Measures Redis, which has the server's core; gateways and their load share the other.
# REDIS_SERVER names another program, such as valkey-server.

source "$(dirname "${BASH_SOURCE[0]}")/gateways.sh"
set_up redis

# What a case may change.
tokens_a_second=10
burst=1000000
sync=exact

redis() {
    redis-cli -p "$redis_port" "$@"
}

start_redis() {
    redis_port=$(free_port)
    serve "$redis_port" server "${REDIS_SERVER:-redis-server}" --bind 127.0.0.1 --port "$redis_port" --save ''
    redis_pid=$!
}

# start_limiter STORE: a decision that Redis does not make is a 503, and so fails the reading.
start_limiter() {
    port=$(free_port)
    cat >"$scratch/headgate.yaml" <<END
workers: 1
listen: 127.0.0.1:$port
log: {access: "off"}
state_dir: "off"
store: $1
limits:
  key: {rate: $tokens_a_second/s, burst: $burst, key: "header:X-Api-Key", sync: $sync}
routes:
  - {match: /*, limits: key, respond: {status: 200}}
END
    serve "$port" client "${HEADGATE:-build/release/headgate}" run "$scratch/headgate.yaml"
    gateway_pid=$!
    await $! grep --quiet ready "$scratch/$port.err"
}

start_shared_limiter() {
    start_limiter "{url: \"redis://127.0.0.1:$redis_port\", timeout: 5s, on_failure: deny}"
}

ask_limiter() {
    pinned client load --port "$port" --header "$key_header" --keys "$keys" "$@"
}

load_lua_bucket() {
    lua_bucket=$(redis SCRIPT LOAD "$(<bench/redis/bucket.lua)")
}

# ask_lua_bucket COUNT DEPTH
ask_lua_bucket() {
    pinned client redis-benchmark -p "$redis_port" -q -c 64 -n "$1" -P "$2" -r "$keys" \
        EVALSHA "$lua_bucket" 1 k:__rand_int__ "$tokens_a_second" "$burst" 1 >/dev/null
}

# One reading of Redis's CPU time a decision, for lua or headgate, each also as NAME_pipelined.
measure_redis_cost() {
    local contender=$1 decisions before after own_before own_after
    start_redis
    if [[ $contender == lua* ]]; then
        local depth=1
        [[ $contender == lua ]] || depth=32
        decisions=$(awk "BEGIN { printf \"%d\", $BENCH_SECONDS * 64000 }")
        load_lua_bucket
        ask_lua_bucket "$keys" 32
        read -r before _ < <(cpu_microseconds "$redis_pid")
        ask_lua_bucket "$decisions" "$depth"
    else
        start_shared_limiter
        ask_limiter --requests "$keys" --seconds 60 --depth 4 >/dev/null
        read -r before _ < <(cpu_microseconds "$redis_pid")
        read -r own_before _ < <(cpu_microseconds "$gateway_pid")
        local result load_options=()
        [[ $contender == headgate ]] || load_options=(--http2 --depth 32)
        result=$(ask_limiter --seconds "$BENCH_SECONDS" "${load_options[@]}") || die "$contender failed under load"
        decisions=${result%% *}
        read -r own_after _ < <(cpu_microseconds "$gateway_pid")
        record "$contender" gateway_us "$(calculate "($own_after - $own_before) / $decisions")"
    fi
    read -r after _ < <(cpu_microseconds "$redis_pid")
    [[ $contender == lua* ]] || stop "$gateway_pid"
    stop_all
    # The kernel counts in ticks of 10 ms, so a reading of none is taken as one.
    record "$contender" redis_us "$(calculate "($after > $before ? $after - $before : 10000) / $decisions")"
}
