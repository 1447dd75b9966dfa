#!/usr/bin/env bash
# Checks that the kernels, the kernel library and the specs of each released version still work.
# ARCHIVE is a .tar.gz of the files that a released version wrote; CONTRIBUTING.md lists them.
set -euo pipefail

fletchgen=$(realpath "${1:?usage: check-released.sh FLETCHGEN ARCHIVE...}")
temporary_directory=$(mktemp -d)
trap 'rm -rf "$temporary_directory"' EXIT
export FLETCHGEN_CACHE=$temporary_directory/cache FLETCHGEN_LIBRARY=$temporary_directory/no-library

# Compares the lines of the output that are integers with the first argument.
assert_output() {
  local expected=$1 actual
  actual=$("$fletchgen" "${@:2}" | grep -E '^[0-9]+$')
  if [ "$actual" != "$expected" ]; then
    echo "error: fletchgen ${*:2} printed \"$actual\", expected \"$expected\"" >&2
    exit 1
  fi
}

check_filters() {
  local filter=(filter app.log --emit indices --backend ghdl) pattern='timeout after [0-9]+ ?ms'
  assert_output 1 "${filter[@]}" --regex "$pattern" --kernel fixed
  assert_output 3 "${filter[@]}" --regex '^ref' --kernel loadable

  # Both library entries must be found, so that no kernel is generated instead. An equivalent
  # pattern must have the stored key.
  assert_output 3 "${filter[@]}" --regex '^ref' --library library
  rm -r library/loadable.*
  assert_output 1 "${filter[@]}" --regex 'timeout after [0-9][0-9]* ?ms' --library library
  test ! -e "$FLETCHGEN_CACHE/kernels"
}

check_spec() {
  "$fletchgen" generate spec.yaml --out web_log >/dev/null
  assert_output $'1\n3\n6' filter requests.csv --spec spec.yaml --emit indices --backend ghdl --kernel web_log
}

# The user's kernel runs with the stored shell, and then with a regenerated shell and packages.
check_custom_kernel() {
  local run=(run custom --backend ghdl --input goods.csv --reg limit=10)
  assert_output 455 "${run[@]}" --out stored.csv
  cp custom/dear.vhd released.vhd
  "$fletchgen" generate dear.yaml --out custom >/dev/null
  cmp custom/dear.vhd released.vhd
  assert_output 455 "${run[@]}" --out regenerated.csv
  cmp stored.csv regenerated.csv
}

for archive in "${@:2}"; do
  directory=$(mktemp -d "$temporary_directory/release.XXXXXX")
  tar --extract --file "$archive" --directory "$directory" --strip-components 1
  (
    cd "$directory"
    check_filters
    check_spec
    check_custom_kernel
  )
  echo "The files in $(basename "$archive") still work."
done
