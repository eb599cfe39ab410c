# shellcheck shell=bash
source bench/lib/gateways.sh

# A rate of 0 keeps the limit's own table empty, so all growth is the meters'.
start_headgate_closed() {
    serve_policy <<END
admin: {listen: 127.0.0.1:0}
limits:
  key: {rate: 0/s, key: "header:X-Api-Key"}
routes:
  - {match: /*, limits: key, respond: {status: 200}}
END
}

title "Resident memory with an admin listener, as distinct keys are refused"
refusing=true
load_options=(--depth 32)
start_gateway headgate_closed
for keys in 1000000 10000000; do
    send_load --requests "$keys" --seconds 120 >/dev/null
    record "keys_$keys" resident_kb "$(awk '/^VmRSS/ {print $2}' "/proc/$gateway_pid/status")"
done
show resident_kb
