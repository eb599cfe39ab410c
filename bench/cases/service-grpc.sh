# shellcheck shell=bash
source bench/lib/service.sh

title "gRPC beside the gateway's HTTP/2, both refusing with no TLS; 100,000 keys, 16 connections of 32 streams"
load_options=(--http2 --connections 16 --depth 32)
compare_costs headgate_grpc headgate_refusal
target cpu_us headgate_grpc headgate_refusal at-most 1.5
