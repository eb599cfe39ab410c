# shellcheck shell=bash
source bench/lib/case.sh

lines=${BENCH_LINES:-10000000}
clients=100000
per_second=${BENCH_LINES_PER_SECOND:-500}

cat >"$scratch/policy.yaml" <<'YAML'
limits:
  per-ip: {rate: 5/s, burst: 20}
routes:
  - {name: orders, match: POST /api/v1/orders/*, limits: [per-ip], respond: {status: 200}}
  - {name: rest, match: /*, limits: [per-ip], respond: {status: 200}}
YAML

# measure_log CONTENDER: its time and peak memory. Each must count every line.
measure_log() {
    local count=$lines command seconds user system kilobytes
    [[ $1 != *_tenth ]] || count=$((lines / 10))
    case $1 in
    mawk) command=(mawk "{ n[\$1]++ } END { for (a in n) all += n[a]; print \"requests\", all }") ;;
    *_tune_*) command=(build/release/headgate tune "$scratch/policy.yaml" --json) ;;
    *) command=(build/release/headgate replay "$scratch/policy.yaml" --json) ;;
    esac
    command time --format '%e %U %S %M' --output "$scratch/time" \
        "${command[@]}" "$scratch/$count.log" >"$scratch/output"
    grep --quiet --extended-regexp "^ {0,2}\"?requests\"?:? $count,?$" "$scratch/output" ||
        die "$1 did not count $count lines"
    read -r seconds user system kilobytes <"$scratch/time"
    record "$1" seconds "$seconds"
    record "$1" cpu_ns_a_line "$(calculate "($user + $system) * 1e9 / $count")"
    record "$1" peak_megabytes "$(calculate "$kilobytes / 1024")"
}

title "$lines combined-format lines from $clients addresses, $per_second a second"
for count in "$lines" $((lines / 10)); do
    traffic "$count" "$clients" "$per_second" >"$scratch/$count.log"
done
interleave measure_log headgate headgate_tenth headgate_tune_tenth mawk
show seconds cpu_ns_a_line peak_megabytes
target seconds headgate mawk at-most 2
target peak_megabytes headgate headgate_tenth at-most 1.25
