# shellcheck shell=bash
# BENCH_CHART=FILE also draws the run as SVG.
source bench/lib/gateways.sh

title "a pool of 8 workers at 20 ms a request; clients wait 2 s; 4% of requests are critical, 30% low"
set_up nginx

# The three run side by side, each with a pool of its own, and use little CPU.
start_crowd() {
    local contender=$1 pool_port port
    pool_port=$(free_port)
    serve "$pool_port" client pool "$pool_port"
    port=$(free_port)
    "guard_with_$contender" "$port" "$pool_port"
    launch client crowd "$port" "$pool_port" >"$scratch/$contender"
    crowds+=($!)
}

serve_headgate() {
    cat >"$scratch/$1.yaml" <<END
listen: 127.0.0.1:$1
workers: 2
state_dir: "off"
log: {access: "off"}
upstreams: {api: {servers: "http://127.0.0.1:$2"${3:-}}}
routes:
  - {match: /critical, upstream: api, priority: critical}
  - {match: /low, upstream: api, priority: low}
  - {match: /*, upstream: api}
END
    serve "$1" server "${HEADGATE:-build/release/headgate}" run "$scratch/$1.yaml"
}

guard_with_no_protection() {
    serve_headgate "$1" "$2"
}

guard_with_headgate() {
    serve_headgate "$1" "$2" ", max_concurrency: auto"
}

# Twice the pool: with fewer it refuses requests at 80% load, and with more they only wait longer.
guard_with_nginx_limit_conn() {
    cat >"$scratch/nginx.conf" <<END
daemon off;
master_process off;
pid nginx.pid;
error_log stderr crit;
events { worker_connections 16384; }
http {
    access_log off;
    keepalive_requests 2000000000;
    client_body_temp_path temporary; proxy_temp_path temporary;
    fastcgi_temp_path temporary; scgi_temp_path temporary; uwsgi_temp_path temporary;
    limit_conn_zone \$server_port zone=all:1m;
    upstream api { server 127.0.0.1:$2; keepalive 64; }
    server {
        listen 127.0.0.1:$1 backlog=4096;
        location / { limit_conn all 16; proxy_pass http://api; proxy_http_version 1.1; proxy_set_header Connection ""; }
    }
}
END
    serve "$1" server nginx -e stderr -p "$scratch" -c nginx.conf
}

# check LABEL PHASES EXPRESSION at-least|at-most GOAL: holds the worst of headgate's phases to the goal.
check() {
    awk -v label="$1" -v phases="^($2)\$" -v side="${4/-/ }" -v goal="$5" '
        $1 == "phase" && $2 == "calm" { calm_p99 = $6 }
        $1 == "phase" && $2 ~ phases {
            value = '"$3"'
            if (!seen++ || (side == "at least" ? value < worst : value > worst)) worst = value
        }
        END {
            met = side == "at least" ? worst >= goal : worst <= goal
            printf "  %-56s %6.2f   target: %-14s %s\n", label, worst, side " " goal, met ? "met" : "MISSED"
        }' "$scratch/headgate"
}

contenders=(no_protection nginx_limit_conn headgate)
crowds=()
for contender in "${contenders[@]}"; do
    start_crowd "$contender"
done
for crowd in "${crowds[@]}"; do
    wait "$crowd" || die "a crowd failed"
done

for contender in "${contenders[@]}"; do
    printf '  %-18s%12s%12s%18s%10s%15s\n' "$contender" useful_% critical_% critical_p99_ms refused state_changes
    awk '$1 == "phase" { printf "    %-16s%12s%12s%18s%10s%15s\n", $2, $4, $5, $6, $7, $8 }' "$scratch/$contender"
done

overloaded="1x|2x|4x|10x|halved|restored|retrying"
# shellcheck disable=SC2016 # These are awk's fields.
{
    check "useful throughput, % of capacity, worst phase" "$overloaded" '$4' at-least 90
    check "critical requests served, %, worst phase" "$overloaded" '$5' at-least 99
    check "critical p99 / calm p99, worst phase" "$overloaded" '$6 / calm_p99' at-most 3
    check "requests shed at 80% load" 0.8x '$7' at-most 0
    check "seconds until the state is normal again" calm_again '$9' at-most 10
    check "state changes under lasting overload, worst phase" "4x|10x|halved|restored|retrying" '$8' at-most 0
}

[[ -z ${BENCH_CHART:-} ]] || awk -f bench/overload/chart.awk "${contenders[@]/#/$scratch/}" >"$BENCH_CHART"
