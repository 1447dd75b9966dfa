#!/usr/bin/env bash
# Writes the Rust bindings to XRT's C API from the installed headers. With --check it only
# compares, and fails if the committed bindings differ from them or if scripts/xrt-abi.sh fails.
set -euo pipefail
cd "$(dirname "$0")/.."

bindings=runtime/src/card/bindings.rs
functions='xrtDevice(Open|Close|LoadXclbinFile|GetXclbinUUID)|xrtPLKernelOpen'
functions+='|xrtKernel(Close|ArgGroupId|ArgOffset)|xrtRun(Open|Close|SetArg|Start|State|WaitFor)'
functions+='|xrtBO(Alloc|AllocUserPtr|SubAlloc|Free|Read|Write|Sync)'

temporary_directory=$(mktemp -d)
trap 'rm -rf "$temporary_directory"' EXIT
printf '#include <%s>\n' stdbool.h xrt.h xrt/xrt_{bo,device,kernel}.h CL/cl_ext_xilinx.h \
  >"$temporary_directory/wrapper.h"

# libloading accepts an &OsStr, but not the generic AsRef<OsStr> that bindgen passes.
bindgen "$temporary_directory/wrapper.h" --dynamic-loading Xrt --dynamic-link-require-all \
  --allowlist-function "($functions)" --allowlist-type 'axlf' \
  --allowlist-var 'XRT_BO_FLAGS_HOST_ONLY|XCL_MEM_EXT_HOST_ONLY|CL_MEM_EXT_PTR_XILINX' \
  --size_t-is-usize --no-prepend-enum-name --no-layout-tests --no-doc-comments --no-derive-debug \
  --disable-header-comment --no-rustfmt-bindings \
  --raw-line "// Written by scripts/xrt-bindings.sh from XRT's headers (Apache-2.0). Do not edit." \
  -- -I"${XRT_INCLUDE:-/usr/include/xrt}" -DCL_TARGET_OPENCL_VERSION=120 |
  sed 's/Library :: new (path)/Library::new(path.as_ref())/' |
  rustfmt --edition 2024 >"$temporary_directory/bindings.rs"

if [ "${1:-}" != --check ]; then
  cp "$temporary_directory/bindings.rs" "$bindings"
elif ! diff --unified "$bindings" "$temporary_directory/bindings.rs"; then
  echo "error: $bindings differs from XRT's headers; run $0" >&2
  exit 1
else
  scripts/xrt-abi.sh
fi
