#!/usr/bin/env bash
# Starts a scheduler and two executors on loopback, checks their fits against those in memory, and
# stops them. They take five ports, from PORT on.
set -euo pipefail
cd "$(dirname "$0")"
port=${PORT:-25050}
export SCHEDULER=127.0.0.1:$port

cargo test --locked --test fits
program=${CARGO_TARGET_DIR:-target}/debug/tercet-cluster
scratch=$(mktemp -d)
servers=()
trap 'kill "${servers[@]}" 2> /dev/null || true; wait; rm -rf "$scratch"' EXIT

# Runs the program with the arguments after the first, and waits until its log says the first.
serve() {
    local log=$scratch/${#servers[@]}.log
    : > "$log"
    RUST_LOG=info "$program" "${@:2}" 2>> "$log" &
    servers+=($!)
    for _ in $(seq 300); do
        sleep 0.2
        kill -0 $! 2> /dev/null || break
        if grep -q "$1" "$log"; then return; fi
    done
    cat "$log" >&2
    exit 1
}

serve "listening on" scheduler --port "$port" --timeout 8
for n in 1 3; do
    serve "registration succeed" executor --scheduler "$SCHEDULER" --port $((port + n)) --tasks 1 \
        --work-dir "$scratch/executor$n"
done

cargo test --locked --test fits -- --ignored a_whole_cluster
for n in 1 3; do
    [ -n "$(find "$scratch/executor$n" -type f)" ] || { echo "An executor did no work." >&2 && exit 1; }
done
EXECUTOR_PID=${servers[2]} cargo test --locked --test fits -- --ignored --nocapture a_killed_executor
echo "All checks passed."
