# shellcheck shell=bash
source bench/lib/service.sh

title "/v1/check, refusing and with a receipt, beside the gateway's refusal; 100,000 keys, 64 connections"
compare_costs headgate_check headgate_receipt headgate_refusal
target cpu_us headgate_check headgate_refusal at-most 1.15
