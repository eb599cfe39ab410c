# shellcheck shell=bash
# The demo's sample clients, each on a loopback address of its own. A scene takes the gateway's URL.

bold="" green="" red="" plain=""
if [[ -t 1 && -z ${NO_COLOR:-} ]]; then
    bold=$'\e[1m' green=$'\e[32m' red=$'\e[31m' plain=$'\e[0m'
fi

heading() {
    printf '%s\n' "" "$bold$1$plain" "${@:2}"
}

# call_from ADDRESS CURL_OPTION...
call_from() {
    curl --disable --no-progress-meter --noproxy '*' --max-time 30 --interface "$@"
}

# marks_for ADDRESS COUNT URL: sends that many requests, and prints a mark for each.
marks_for() {
    local status
    call_from "$1" --output /dev/null --write-out '%{http_code}\n' "$3?request=[1-$2]" |
        while read -r status; do
            if [[ $status == 200 ]]; then printf '%s' "$green+$plain"; else printf '%s' "${red}x$plain"; fi
        done
}

verdict() {
    if [[ $1 == 429 ]]; then
        echo "${red}refused$plain by the gateway: 429, Retry-After: $2"
    else
        echo "${green}passed$plain to the API, which said $1"
    fi
}

show_flood() {
    local second
    heading "1. A scraper floods GET /products while Ann browses" \
        "   Each address may send a burst of 20, then 5 a second.   $green+$plain passed   ${red}x$plain refused with 429"
    printf '   %-12s%-8s%s\n' "" Ann Scraper
    for second in 1 2 3 4; do
        printf '   %-12s%s     %s\n' "second $second" \
            "$(marks_for 127.0.0.2 3 "$1/products")" "$(marks_for 127.0.0.3 40 "$1/products")"
        sleep 1
    done
}

show_guessing() {
    local attempt status wait
    heading "2. Someone guesses passwords at POST /login" "   At most 5 attempts in any minute."
    for attempt in 1 2 3 4 5 6 7; do
        read -r status wait < <(call_from 127.0.0.4 --data password=guess --output /dev/null \
            --write-out '%{http_code} %header{retry-after}\n' "$1/login")
        printf '   attempt %s   %s\n' "$attempt" "$(verdict "$status" "$wait")"
        sleep 0.2
    done
}

show_queue() {
    local status seconds wait
    heading "3. A partner sends 8 webhooks at once to POST /webhooks" \
        "   They leave at a steady 4 a second, and 5 may wait."
    call_from 127.0.0.5 --parallel --parallel-immediate --data event=paid --output /dev/null \
        --write-out '%{stderr}%{http_code} %{time_total} %header{retry-after}\n' "$1/webhooks?event=[1-8]" 2>&1 |
        while read -r status seconds wait; do
            printf '   after %.4s s   %s\n' "$seconds" "$(verdict "$status" "$wait")"
        done
}

show_refusal() {
    heading "4. What a refused client is told"
    call_from 127.0.0.4 --include --data password=guess "$1/login" | tr -d '\r' | sed 's/^/   /'
    echo
}
