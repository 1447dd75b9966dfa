//! Validates arbitrary bytes as an xclbin.

#![no_main]

use fletchgen_runtime::card::parse_xclbin_uuid;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Some(uuid) = parse_xclbin_uuid(bytes) {
        assert!(bytes.array_windows().any(|window| *window == uuid), "the UUID is not in the file");
    }
});
