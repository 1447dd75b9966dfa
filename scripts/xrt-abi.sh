#!/usr/bin/env bash
# Checks the symbols that the runtime loads from XRT.
#
# usage: scripts/xrt-abi.sh [DIRECTORY...]
#
# The installed XRT, from which scripts/xrt-bindings.sh writes the bindings, must export every symbol.
# Each DIRECTORY is a checkout of XRT or an installation such as /opt/xilinx/xrt. It must declare every
# symbol with default visibility, and define or export it. Its signatures, constants and struct layouts
# must equal those of the installed XRT.
set -euo pipefail

card_directory=$(dirname "$0")/../runtime/src/card
bindings=$card_directory/bindings.rs
temporary_directory=$(mktemp -d)
trap 'rm -rf "$temporary_directory"' EXIT

exit_with_error() {
  echo "error: $*" >&2
  exit 1
}

mapfile -t symbols < <(
  grep -oP '\.get\(b"\K\w+' "$bindings"
  grep -rohP '_SYMBOL: &str = "\K\w+' "$card_directory"
)
mapfile -t functions < <(c++filt --no-params "${symbols[@]}")
# ERT_CMD_STATE_MAX is unused, and grows with each new state.
mapfile -t constants < <(grep -oP '^pub const \K\w+' "$bindings" | grep -vx ERT_CMD_STATE_MAX)
layouts=(
  'sizeof(axlf_section_header)' 'offsetof(axlf_section_header, '{m_sectionOffset,m_sectionSize}')'
  'offsetof(axlf, '{m_header.m_length,m_header.uuid,m_header.m_numSections,m_sections}')'
  'sizeof(cl_mem_ext_ptr_t)' 'offsetof(cl_mem_ext_ptr_t, '{argidx,host_ptr_,kernel}')'
)

# The probe prints the ABI. With REFERENCE_SYMBOLS, its object file refers to each function instead.
{
  printf '#include <%s>\n' cstddef iostream typeinfo xrt.h xclbin.h xrt/xrt_{bo,device,kernel}.h \
    CL/cl_ext_xilinx.h
  printf '%s\n' '#if __has_include(<xrt/experimental/xrt_system.h>)' \
    '#include <xrt/experimental/xrt_system.h>' '#else' '#include <experimental/xrt_system.h>' '#endif'
  echo '#ifdef REFERENCE_SYMBOLS'
  echo "void* references[] = {$(printf '(void*)&%s, ' "${functions[@]}")};"
  echo '#endif'
  echo 'int main() {'
  for name in "${functions[@]}"; do
    echo "std::cout << \"$name \" << typeid(decltype($name)).name() << std::endl;"
  done
  for expression in "${constants[@]}" "${layouts[@]}"; do
    echo "std::cout << \"$expression \" << (unsigned long)($expression) << std::endl;"
  done
  echo '}'
} >"$temporary_directory/probe.cpp"

# A checkout lacks the version headers, which XRT's build generates.
mkdir -p "$temporary_directory/generated/xrt/detail"
for header in version.h xrt/detail/version{,-slim}.h; do
  printf '#define %s\n' 'XRT_VERSION_CODE 0' 'XRT_MAJOR(code) 0' 'XRT_MINOR(code) 0' \
    >"$temporary_directory/generated/$header"
done

# Fails with the message $1 unless standard input has a line for each symbol.
require_symbols() {
  local missing_symbols
  missing_symbols=$(sort -u | comm -13 - <(printf '%s\n' "${symbols[@]}" | sort))
  [ -z "$missing_symbols" ] || exit_with_error "$1: $missing_symbols"
}

# Checks the declarations in the include directories $@, and prints their ABI.
describe_headers() {
  local compile=(g++ -std=c++17 -w -DCL_TARGET_OPENCL_VERSION=120 "${@/#/-I}")
  compile+=(-idirafter "$temporary_directory/generated" "$temporary_directory/probe.cpp")
  "${compile[@]}" -DREFERENCE_SYMBOLS -c -o "$temporary_directory/probe.o"
  readelf --symbols --wide "$temporary_directory/probe.o" | awk '$6 == "DEFAULT" {print $8}' |
    require_symbols "$1 hides, or mangles differently"
  "${compile[@]}" -o "$temporary_directory/probe"
  "$temporary_directory/probe"
}

check_exports() {
  nm --dynamic --defined-only --just-symbols "$1" | require_symbols "$1 does not export"
}

# XRT's sources start a function definition's line with the unqualified name.
check_definitions() {
  for name in "${functions[@]}"; do
    grep -rq "^${name##*:}(" "$1" || exit_with_error "$1 does not define $name"
  done
}

describe_headers "${XRT_INCLUDE:-/usr/include/xrt}" >"$temporary_directory/installed.abi"
check_exports "$(g++ -print-file-name=libxrt_coreutil.so.2)"
echo "the installed XRT exports all ${#symbols[@]} symbols"

for directory in "$@"; do
  core_directory=$directory/src/runtime_src/core
  if [ -d "$core_directory" ]; then
    include_directories=("$core_directory/include" "$directory/src/include/1_2")
    check_definitions "$core_directory/common/api"
  elif [ -d "$directory/include" ]; then
    include_directories=("$directory/include")
    check_exports "$directory/lib/libxrt_coreutil.so.2"
  else
    exit_with_error "$directory is neither a checkout nor an installation of XRT"
  fi
  describe_headers "${include_directories[@]}" >"$temporary_directory/other.abi"
  diff --unified "$temporary_directory"/{installed,other}.abi ||
    exit_with_error "the ABI of $directory differs from that of the installed XRT"
  echo "$directory has the same ABI"
done
