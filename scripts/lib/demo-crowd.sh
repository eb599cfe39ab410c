# shellcheck shell=bash disable=SC2154 # scripts/demo sets $url, $scratch and $gateway_pid.
# The clients that keep the demo's dashboard busy. No step takes long, so they all stop soon.

CROWD_SECONDS=1800

crowd_goes_on() {
    [[ -e $scratch/crowd ]] && ((SECONDS < CROWD_SECONDS))
}

# rest SECONDS: fails once the crowd is to stop.
rest() {
    local second
    for ((second = 0; second < $1; second++)); do
        crowd_goes_on && sleep 1 || return
    done
}

# send_from HOST_NUMBER CURL_OPTION...
send_from() {
    call_from "127.0.1.$1" "${@:2}" >/dev/null || true
}

# steady_user NAME HOST_NUMBER: now and then sends too many, and then waits as it is told.
steady_user() {
    local count wait
    while crowd_goes_on; do
        count=$((RANDOM % 8 == 0 ? 9 : 1 + RANDOM % 3))
        wait=$(call_from "127.0.1.$2" --fail --fail-early --header "X-API-Key: demo-$1" --output /dev/null \
            --write-out '%header{retry-after}' "$url/orders?page=[1-$count]") || true
        send_from "$2" "$url/search" "$url/products?page=[1-$count]"
        rest "${wait:-1}" || true
    done
}

crawler() {
    while crowd_goes_on; do
        send_from 20 --header "X-API-Key: demo-crawler" --rate 8/s "$url/orders?page=[1-$((4 + RANDOM % 8))]"
        send_from 20 --rate 12/s "$url/products?page=[1-8]"
    done
}

# It takes a 429 for a network fault, and tries again at once.
retry_bug() {
    while crowd_goes_on; do
        send_from 21 --header "X-API-Key: demo-sync-job" --rate 25/s "$url/orders?attempt=[1-40]"
        rest 4 || true
    done
}

partner() {
    while rest 1; do
        send_from 22 --parallel --parallel-immediate --data event=paid "$url/webhooks?event=[1-$((2 + RANDOM % 3))]"
    done
}

# For a quarter of each minute, more searches and reports than the API can take.
rush() {
    local wave
    while rest 12; do
        for wave in {1..30}; do
            crowd_goes_on || break
            send_from $((100 + wave)) --parallel --parallel-immediate \
                "$url/search?q=[1-$((18 + RANDOM % 12))]" "$url/reports?n=[1-8]" &
            sleep 0.5
        done
        wait
        rest 33 || true
    done
}

# Halves the webhooks' rate, so that the dashboard has a before and an after.
change_policy() {
    rest 45 || return 0
    sed --in-place '/webhook-queue:/s|4/s|2/s|' "$scratch/gateway.yaml"
    kill -HUP "$gateway_pid"
}

start_crowd() {
    : >"$scratch/crowd"
    {
        steady_user ann 10 &
        steady_user bob 11 &
        steady_user carla 12 &
        crawler &
        retry_bug &
        partner &
        rush &
        change_policy &
    } 2>/dev/null
}
