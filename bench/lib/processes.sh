# shellcheck shell=bash
# Starting, watching and stopping the benchmark's processes. The server under test has the first
# core to itself; the generator and the upstream share the last.

allowed_cores=$(awk '/^Cpus_allowed_list/ { print $2 }' /proc/self/status)
declare -A core_of=([server]=${allowed_cores%%[,-]*} [client]=${allowed_cores##*[,-]})
declare -A running=()
ulimit -n "$(ulimit -Hn)"

# pinned server|client COMMAND...
pinned() {
    taskset --cpu-list "${core_of[$1]}" "${@:2}"
}

is_listening() {
    grep --quiet --no-messages -E "^ *[0-9]+: [0-9A-F]+:$(printf %04X "$1") [0-9A-F:]+ 0A " /proc/net/tcp{,6}
}

# A port below those that the kernel hands to outgoing connections.
free_port() {
    local candidate
    while candidate=$((10000 + SRANDOM % 20000)) && is_listening "$candidate"; do :; done
    echo "$candidate"
}

# launch server|client COMMAND...: runs it in the background, on that side's core, as process $!.
launch() {
    taskset --cpu-list "${core_of[$1]}" "${@:2}" &
    running[$!]=$2
}

# await PID COMMAND...: waits for up to a minute until the command succeeds, while that process lives.
await() {
    local pid=$1 deadline=$((SECONDS + 60))
    shift
    until "$@"; do
        [[ -d /proc/$pid ]] && ((SECONDS < deadline)) || return 1
        sleep 0.02
    done
}

stop() {
    kill "$1" 2>/dev/null || true
    wait "$1" || true
    unset "running[$1]"
}

stop_all() {
    local pid
    for pid in "${!running[@]}"; do
        stop "$pid"
    done
}

# Prints a process's CPU time so far, in microseconds: in total, then in user space.
cpu_microseconds() {
    sed 's/.*) //' "/proc/$1/stat" |
        awk -v tick=$((1000000 / $(getconf CLK_TCK))) '{ printf "%.0f %.0f\n", ($12 + $13) * tick, $12 * tick }'
}

resident_bytes() {
    awk '/^Rss:/ { printf "%.0f\n", $2 * 1024 }' "/proc/$1/smaps_rollup"
}
