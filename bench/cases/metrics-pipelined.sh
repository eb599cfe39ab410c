# shellcheck shell=bash
source bench/lib/gateways.sh

title "Without and with an admin listener, every request refused, pipelined by 16; 100,000 keys"
refusing=true
load_options=(--depth 16)
compare_costs headgate headgate_metered
target cpu_us headgate_metered headgate at-most 1.05
