#!/usr/bin/env bash
# Writes the C header from the Rust source. With --check it only compares, and fails if the
# committed header differs from it.
set -euo pipefail
cd "$(dirname "$0")/../integrations/jvm"

header=include/fletchgen.h
temporary_directory=$(mktemp -d)
trap 'rm -rf "$temporary_directory"' EXIT

# Debian's cbindgen is older than the `unsafe(no_mangle)` syntax.
sed 's/#\[unsafe(no_mangle)\]/#[no_mangle]/' src/{selection,status,c}.rs | grep -v '^//!' >"$temporary_directory/c.rs"
cbindgen --quiet --config cbindgen.toml --output "$temporary_directory/header.h" "$temporary_directory/c.rs"

if [ "${1:-}" != --check ]; then
  cp "$temporary_directory/header.h" "$header"
elif ! diff --unified "$header" "$temporary_directory/header.h"; then
  echo "error: $header differs from the Rust source; run $0" >&2
  exit 1
fi
