#!/bin/sh
# Kills the agent under load, and compares its alerts by id with those of an undisturbed run.
# Usage: scripts/kill-test.sh [KILLS [SEED]]
# KILLS is for each of two workloads, with and without payload times. EDGECEP_MOSQUITTO names the broker's program.
set -eu
cd "$(dirname "$0")/.."
exec go test -tags e2e -count=1 -timeout 0 -v -run '^TestKillsUnderLoadChangeNoAlert$' ./test \
	-args -kills "${1:-1000}" -kill-seed "${2:-1}"
