# shellcheck shell=bash
source bench/lib/gateways.sh

title "Without and with an admin listener, every request proxied; 100,000 keys, 64 connections"
compare_costs headgate headgate_metered
target cpu_us headgate_metered headgate at-most 1.05
