//! Runs a kernel's netlist as a Verilated shared library inside this process.

mod build;

use std::ffi::{CString, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use fletchgen_runtime::{Diagnostic, Error, Result};
use libloading::Library;

use self::build::{LIBRARY_FILE_NAME, build_model};
use crate::device_error;
use crate::ghdl::Sources;
use crate::pins::Circuit;

pub(crate) struct VerilatedModel {
    model: *mut c_void,
    simulate_cycle: unsafe extern "C" fn(*mut c_void, *const u32, *mut u32),
    close_model: unsafe extern "C" fn(*mut c_void),
    /// The numbers of input words and of output words.
    word_counts: (usize, usize),
    _library: Library,
}

// SAFETY: the model owns its Verilator context, and every call requires `&mut self`, so only one
// thread uses it at a time.
unsafe impl Send for VerilatedModel {}

impl VerilatedModel {
    pub fn start(sources: &Sources, waveform: Option<&Path>) -> Result<Self> {
        let path = build_model(sources, waveform.is_some())?.join(LIBRARY_FILE_NAME);
        let waveform = CString::new(waveform.map_or(&[][..], |path| path.as_os_str().as_bytes()))
            .map_err(device_error)?;
        let load_error = |source: libloading::Error| {
            let diagnostic =
                Diagnostic::new(format!("cannot load {}", path.display())).with_source(source);
            Error::Device(diagnostic.with_help("delete the library's directory to rebuild it"))
        };
        // SAFETY: the library was built from `harness/model.cpp`, whose functions have these
        // signatures.
        unsafe {
            let library = Library::new(&path).map_err(load_error)?;
            let open_model = *library
                .get::<unsafe extern "C" fn(*const c_char) -> *mut c_void>("model_open")
                .map_err(load_error)?;
            let simulate_cycle = *library.get("model_cycle").map_err(load_error)?;
            let close_model = *library.get("model_close").map_err(load_error)?;
            let word_counts = sources.probe_words.count_wrapper_words();
            Ok(Self {
                model: open_model(waveform.as_ptr()),
                simulate_cycle,
                close_model,
                word_counts,
                _library: library,
            })
        }
    }
}

impl Circuit for VerilatedModel {
    fn exchange_words(&mut self, inputs: &[u32], outputs: &mut [u32]) -> Result<()> {
        assert_eq!((inputs.len(), outputs.len()), self.word_counts);
        // SAFETY: the model is open, and its ports are exactly as wide as `inputs` and `outputs`.
        unsafe { (self.simulate_cycle)(self.model, inputs.as_ptr(), outputs.as_mut_ptr()) };
        Ok(())
    }
}

impl Drop for VerilatedModel {
    fn drop(&mut self) {
        // SAFETY: the model is open, and is not used after `drop`.
        unsafe { (self.close_model)(self.model) };
    }
}
