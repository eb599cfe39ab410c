# shellcheck shell=bash
# libheadgate beside Go's x/time/rate: time and memory for each algorithm, and two threads.

source bench/lib/case.sh
set_up go

algorithms=(token_bucket leaky_bucket fixed_window sliding_window sliding_log concurrency)
seconds=$(calculate "$BENCH_SECONDS / 10")
GO111MODULE=off GOPATH=/usr/share/gocode go build -o "$scratch/xrate" bench/library/xrate.go

# record_lines CONTENDER: records the METRIC VALUE lines of its input.
record_lines() {
    local metric value
    while read -r metric value; do
        record "$1" "$metric" "$value"
    done
}

time_calls() {
    if [[ $1 == go ]]; then
        # Go has no batch call, so its one figure stands for both.
        "$scratch/xrate" "$keys" "$seconds" | sed '/^ns /{p; s/^/batched_/}'
    else
        pinned server library "${1#headgate_}" "$keys" "$seconds"
    fi | record_lines "$1"
}

time_threads() {
    library token_bucket "$keys" "$seconds" threads | sed -n 's/_thread\(s\)\? / calls_a_second /p' >>"$scratch/readings"
}

for keys in ${BENCH_KEYS:-1 100000 1000000 10000000}; do
    title "$keys keys"
    : >"$scratch/readings"
    contenders=("${algorithms[@]/#/headgate_}")
    ((keys <= 1000000)) || contenders=(headgate_token_bucket)
    interleave time_calls go "${contenders[@]}"
    show ns batched_ns bytes_a_key pause_us
    for contender in "${contenders[@]}"; do
        target ns go "$contender" at-least $((keys == 1 ? 2 : 3))
        ((keys != 1000000)) || target batched_ns go "$contender" at-least 10
    done
done

for keys in ${BENCH_THREAD_KEYS:-2 100000 1000000}; do
    title "threads on different keys, $keys in all"
    : >"$scratch/readings"
    interleave time_threads headgate
    target calls_a_second two one at-least 1.8
done
