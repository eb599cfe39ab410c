# shellcheck shell=bash
# The npm package's calls beside express-rate-limit's memory store. "headgate" is limiter.take().
# BENCH_ADDRESSES=1 makes the keys IPv4 addresses.

source bench/lib/case.sh
set_up_node
node node/build.js

time_calls() {
    record "$1" "${outcome}_ns" \
        "$(pinned server node bench/node/calls.js "$1" "$keys" "$outcome" "$(calculate "$BENCH_SECONDS / 6")")"
}

for keys in ${BENCH_KEYS:-1 100000 1000000}; do
    title "$keys keys"
    forget_readings
    for outcome in admitted refused; do
        interleave time_calls express-rate-limit headgate headgate_store headgate_consumeToken
    done
    show admitted_ns refused_ns
    for metric in admitted_ns refused_ns; do
        target "$metric" express-rate-limit headgate at-least "$(calculate "$keys == 1 ? 1.5 : 3")"
    done
done
