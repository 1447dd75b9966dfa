//! Bindings to the Hyperscan functions that a per-row scan needs, as declared in `hs_compile.h`
//! and `hs_runtime.h`.

use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::ptr::{null, null_mut};

use anyhow::{Result, bail};

const SINGLE_MATCH: c_uint = 8;
const ALLOW_EMPTY: c_uint = 16;
const UTF8: c_uint = 32;
const UNICODE_PROPERTIES: c_uint = 64;
const BLOCK_MODE: c_uint = 1;

#[repr(C)]
struct CompileError {
    message: *const c_char,
    expression: c_int,
}

type Handler = unsafe extern "C" fn(c_uint, u64, u64, c_uint, *mut c_void) -> c_int;

#[link(name = "hs")]
unsafe extern "C" {
    fn hs_compile_multi(
        expressions: *const *const c_char,
        flags: *const c_uint,
        ids: *const c_uint,
        count: c_uint,
        mode: c_uint,
        platform: *const c_void,
        database: *mut *mut c_void,
        error: *mut *mut CompileError,
    ) -> c_int;
    fn hs_alloc_scratch(database: *const c_void, scratch: *mut *mut c_void) -> c_int;
    fn hs_scan(
        database: *const c_void,
        data: *const u8,
        length: c_uint,
        flags: c_uint,
        scratch: *mut c_void,
        handler: Handler,
        context: *mut c_void,
    ) -> c_int;
    fn hs_free_compile_error(error: *mut CompileError) -> c_int;
    fn hs_free_scratch(scratch: *mut c_void) -> c_int;
    fn hs_free_database(database: *mut c_void) -> c_int;
}

/// Compiled patterns, with the scratch space for one thread.
pub struct Hyperscan {
    database: *mut c_void,
    scratch: *mut c_void,
}

impl Hyperscan {
    /// Compiles `regexes`. Byte mode (`unicode` unset) is faster, and equivalent on ASCII.
    pub fn new(regexes: &[&str], unicode: bool) -> Result<Self> {
        let texts = regexes.iter().map(|&regex| CString::new(regex));
        let texts = texts.collect::<Result<Vec<_>, _>>()?;
        let pointers: Vec<_> = texts.iter().map(|text| text.as_ptr()).collect();
        let flags =
            SINGLE_MATCH | ALLOW_EMPTY | if unicode { UTF8 | UNICODE_PROPERTIES } else { 0 };
        let (flags, ids) = (vec![flags; texts.len()], Vec::from_iter(0..texts.len() as c_uint));
        let mut compiled = Self { database: null_mut(), scratch: null_mut() };
        let mut error = null_mut();
        // SAFETY: `pointers`, `flags` and `ids` each have `ids.len()` elements, `texts` keeps the C
        // strings alive, and Hyperscan sets `error` whenever `status` is not 0.
        unsafe {
            let status = hs_compile_multi(
                pointers.as_ptr(),
                flags.as_ptr(),
                ids.as_ptr(),
                ids.len() as c_uint,
                BLOCK_MODE,
                null(),
                &mut compiled.database,
                &mut error,
            );
            if status != 0 {
                let message = CStr::from_ptr((*error).message).to_string_lossy().into_owned();
                hs_free_compile_error(error);
                bail!("Hyperscan rejects the pattern: {message}");
            }
            assert_eq!(hs_alloc_scratch(compiled.database, &mut compiled.scratch), 0);
        }
        Ok(compiled)
    }

    /// Calls `on_match` with the index of each pattern that matches `row`, until it returns false.
    pub fn scan<F: FnMut(usize) -> bool>(&mut self, row: &str, mut on_match: F) {
        unsafe extern "C" fn handle_match<F: FnMut(usize) -> bool>(
            id: c_uint,
            _from: u64,
            _to: u64,
            _flags: c_uint,
            on_match: *mut c_void,
        ) -> c_int {
            // SAFETY: `on_match` points to the `F` that the enclosing `scan` call owns and does not
            // use.
            c_int::from(!unsafe { (*on_match.cast::<F>())(id as usize) })
        }
        let (length, context) = (row.len() as c_uint, (&raw mut on_match).cast());
        // SAFETY: `scratch` was allocated for `database`, `&mut self` excludes a concurrent scan,
        // and `row` is valid for `length` bytes.
        unsafe {
            hs_scan(
                self.database,
                row.as_ptr(),
                length,
                0,
                self.scratch,
                handle_match::<F>,
                context,
            )
        };
    }
}

impl Drop for Hyperscan {
    fn drop(&mut self) {
        // SAFETY: each pointer was allocated by Hyperscan or is null, which both functions accept.
        unsafe {
            hs_free_scratch(self.scratch);
            hs_free_database(self.database);
        }
    }
}
