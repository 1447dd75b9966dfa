//! Compiles OpenCL programs, and caches them in memory and on disk.

use std::ffi::CString;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::ptr::null_mut;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use indexmap::IndexMap;
use opencl3::kernel::{create_kernel, release_kernel};
use opencl3::program::{self, release_program};
use opencl3::types::{cl_int, cl_program};
use sha2::{Digest, Sha256};

use super::device::Context;
use crate::handle::Handle;
use crate::kernel::Manifest;
use crate::opencl::{map_opencl_error, take_ownership};
use crate::{Diagnostic, Error, Result};

/// The capacity of the in-memory cache. An evicted program stays alive while a kernel uses it.
const MAX_CACHED_PROGRAM_COUNT: usize = 256;

/// A compiled kernel function. Clones share the function, and any thread may launch it.
#[derive(Clone)]
pub struct Kernel(pub(super) Arc<Mutex<Handle>>);

/// The result of a build. A thread that requires a program during its build waits for the build.
type CachedProgram = OnceLock<Result<Handle, Arc<Error>>>;

pub(super) struct Compiler {
    cache_directory: Option<PathBuf>,
    /// The programs by cache key, oldest first.
    programs: Mutex<IndexMap<String, Arc<CachedProgram>>>,
}

impl Compiler {
    pub fn new(cache_directory: Option<PathBuf>) -> Self {
        Self { cache_directory, programs: Mutex::default() }
    }

    pub fn compile_kernel(&self, context: &Context, source: &str, name: &str) -> Result<Kernel> {
        let driver_version = context.device.driver_version().unwrap_or_default();
        let key = Manifest::compute_digest(
            [&context.name, &driver_version, source].join("\0").as_bytes(),
        );
        let mut programs = self.programs.lock().unwrap_or_else(PoisonError::into_inner);
        let program = programs.entry(key.clone()).or_default().clone();
        if programs.len() > MAX_CACHED_PROGRAM_COUNT {
            programs.shift_remove_index(0);
        }
        drop(programs);

        let cache_path = self.cache_directory.as_ref().map(|directory| directory.join(&key[..32]));
        let program = program
            .get_or_init(|| load_or_compile_program(context, source, cache_path).map_err(Arc::new))
            .as_ref()
            .map_err(|error| {
                let diagnostic = Diagnostic::new(format!("cannot build the kernel {name:?}"));
                Error::Device(diagnostic.with_source(error.clone()))
            })?;
        let operation = format!("find the kernel {name:?}");
        let kernel = create_kernel(program.raw(), &CString::new(name).unwrap_or_default());
        // SAFETY: `kernel` is new, and `release_kernel` is its release function. The kernel retains
        // its program.
        Ok(Kernel(Arc::new(Mutex::new(unsafe {
            take_ownership(kernel, release_kernel, &operation)
        }?))))
    }
}

/// A corrupt or unwritable cache file is not an error: the program is compiled again.
fn load_or_compile_program(
    context: &Context,
    source: &str,
    cache_path: Option<PathBuf>,
) -> Result<Handle> {
    if let Some(program) = cache_path.as_deref().and_then(|path| load_binary(context, path)) {
        return Ok(program);
    }
    let create_result = program::create_program_with_source(context.handle.raw(), &[source]);
    let program = build_program(context, create_result)?;
    if let Some(path) = cache_path
        && let Ok(binaries) = program::get_program_info(program.raw(), program::CL_PROGRAM_BINARIES)
        && let [binary] = &binaries.to_vec_vec_uchar()[..]
    {
        let _ = store_binary(&path, binary);
    }
    Ok(program)
}

/// A driver may crash on a corrupt binary, so a cache file starts with the binary's SHA-256 digest.
fn load_binary(context: &Context, path: &Path) -> Option<Handle> {
    let content = fs::read(path).ok()?;
    let (digest, binary) = content.split_at_checked(Sha256::output_size())?;
    (Sha256::digest(binary)[..] == *digest).then_some(())?;
    // SAFETY: the device belongs to the context. The cache key and the digest show that this driver
    // produced `binary` for this device.
    let create_result = unsafe {
        program::create_program_with_binary(context.handle.raw(), &[context.device.id()], &[binary])
    };
    build_program(context, create_result).ok()
}

fn store_binary(path: &Path, binary: &[u8]) -> io::Result<()> {
    let directory = path.parent().expect("the path is inside the cache directory");
    fs::create_dir_all(directory)?;
    let mut temporary_file = tempfile::NamedTempFile::new_in(directory)?;
    temporary_file.write_all(&[&Sha256::digest(binary)[..], binary].concat())?;
    Ok(temporary_file.persist(path).map(drop)?)
}

fn build_program(context: &Context, create_result: Result<cl_program, cl_int>) -> Result<Handle> {
    // SAFETY: both callers pass a new program, and `release_program` is its release function.
    let program = unsafe { take_ownership(create_result, release_program, "create a program") }?;
    let (raw_program, device) = (program.raw(), context.device.id());
    let flags = c"-cl-std=CL1.2 -w";
    program::build_program(raw_program, &[device], flags, None, null_mut()).map_err(|code| {
        let log =
            program::get_program_build_info(raw_program, device, program::CL_PROGRAM_BUILD_LOG);
        let log = log.map(String::from).unwrap_or_default();
        Error::Device(
            format!("{}\n{}", map_opencl_error("compile a program")(code), log.trim_end()).into(),
        )
    })?;
    Ok(program)
}
