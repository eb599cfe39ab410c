# shellcheck shell=bash
source bench/lib/service.sh
set_up redis

title "CL.THROTTLE and HG.CHECK beside a Lua bucket in Redis; 100,000 keys, 16 connections, pipelined by 32"
load_options=(--connections 16 --depth 32)
compare_costs headgate_throttle headgate_named redis
target cpu_us redis headgate_throttle at-least 20
