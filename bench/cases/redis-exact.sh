# shellcheck shell=bash
source bench/lib/redis.sh

title "Redis's CPU time a decision, sync: exact; 100,000 keys, 64 connections"
interleave measure_redis_cost headgate lua_pipelined lua
show redis_us gateway_us
target redis_us lua_pipelined headgate at-least 2
