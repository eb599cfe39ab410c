# shellcheck shell=bash
source bench/lib/redis.sh

used_memory() {
    redis INFO memory | awk -F '[:\r]' '$1 == "used_memory" { print $2 }'
}

measure_memory() {
    local before
    start_redis
    before=$(used_memory)
    if [[ $1 == lua ]]; then
        load_lua_bucket
        awk -v script="$lua_bucket" -v keys="$keys" -v rule="$tokens_a_second $burst" \
            'BEGIN { for (i = 0; i < keys; i++) printf "EVALSHA %s 1 k:%012d %s 1\r\n", script, i, rule }' |
            redis --pipe >/dev/null
    else
        start_shared_limiter
        ask_limiter --requests "$keys" --seconds 120 --depth 4 >/dev/null
        stop "$gateway_pid"
    fi
    record "$1" bytes/key "$(calculate "($(used_memory) - $before) / $keys")"
    stop_all
}

tokens_a_second=0.001
burst=100
for keys in ${BENCH_KEYS:-100000 1000000}; do
    title "Redis's memory a key; $keys keys"
    forget_readings
    BENCH_ROUNDS=1 interleave measure_memory headgate lua
    show bytes/key
    target bytes/key lua headgate at-least 2
done
