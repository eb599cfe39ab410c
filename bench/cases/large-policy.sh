# shellcheck shell=bash
source bench/lib/gateways.sh

# Each large policy is set against the same policy with one entry, under requests of the same shape.

key_header="X-Client: key-############"
limit='limits: {key: {rate: 1/min, burst: 1000000, key: "header:X-Client"}}'
local_route='{name: local, match: /local, limits: key, respond: {status: 200}}'

# serve_routes COUNT PATH
serve_routes() {
    contender_options=(--path "$2")
    serve_policy < <(
        printf '%s\n' "$limit" "routes:" "  - $local_route"
        seq --format=%03g 0 $(($1 - 1)) |
            sed 's|.*|  - {name: r&, match: "GET /v1/things&/{id}", limits: key, upstream: api}|'
    )
}

# serve_api_keys COUNT
serve_api_keys() {
    credentials api-keys "$1" "$scratch/keys.yaml" >"$scratch/api-keys"
    contender_options=(--header-file "$scratch/api-keys")
    serve_policy <<END
auth: {api_keys: {file: keys.yaml}}
$limit
routes: [$local_route, {name: api, match: /*, auth: api_key, limits: key, upstream: api}]
END
}

# serve_denied_ranges COUNT: clients come from 100,000 addresses that lie between the ranges.
serve_denied_ranges() {
    awk -v count="$1" 'BEGIN {
        for (i = 0; i < count; i++) printf "%d.%d.%d.0/26\n", 100 + i / 10000, 100 + i / 100 % 100, 100 + i % 100
    }' >"$scratch/denied.txt"
    contender_options=(--header "X-Forwarded-For: 10#.1##.1##.200")
    serve_policy <<END
trusted_proxies: 127.0.0.1
ip: {deny: {file: denied.txt}}
$limit
routes: [$local_route, {name: api, match: /*, limits: key, upstream: api}]
END
}

start_headgate_1_route() { serve_routes 1 "/v1/things000/#####"; }
start_headgate_1000_routes() { serve_routes 1000 "/v1/things###/12345"; }
start_headgate_1_key() { serve_api_keys 1; }
start_headgate_100k_keys() { serve_api_keys 100000; }
start_headgate_1_range() { serve_denied_ranges 1; }
start_headgate_100k_ranges() { serve_denied_ranges 100000; }

title "HTTP/1.1 proxy with 1,000 routes, 100,000 API keys or 100,000 denied ranges, all in use"
compare_costs headgate_{1_route,1000_routes,1_key,100k_keys,1_range,100k_ranges}
target cpu_us headgate_1000_routes headgate_1_route at-most 1.1
target cpu_us headgate_100k_keys headgate_1_key at-most 1.1
target cpu_us headgate_100k_ranges headgate_1_range at-most 1.1
