#!/usr/bin/env bash
# Installs the dependencies of the CPU benchmark, builds it and runs it. Arguments are passed to the
# benchmark.
set -euo pipefail
cd "$(dirname "$0")/.."

packages=(libhyperscan-dev fortunes fortunes-ru fortunes-zh python3-venv)
if ! dpkg --status "${packages[@]}" > /dev/null 2>&1; then
    as_root=()
    [[ $(id -u) == 0 ]] || as_root=(sudo)
    "${as_root[@]}" apt-get update >&2
    "${as_root[@]}" apt-get install --yes "${packages[@]}" >&2
fi

venv=target/bench-venv
[[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
"$venv/bin/pip" install --quiet --requirement bench/requirements.txt >&2

exec cargo run --release --package fletchgen-bench --bin bench-cpu -- --python "$venv/bin/python" "$@"
