//! Opens a back end for a filter or for a custom kernel.

use std::path::{Path, PathBuf};

use fletchgen_codegen::{check_kernel_ports, list_kernel_streams};
use fletchgen_runtime::auto::DiscoveredDevices;
use fletchgen_runtime::board::{self, Board};
use fletchgen_runtime::card::Api;
use fletchgen_runtime::custom::Accelerator;
use fletchgen_runtime::device::Pipeline;
use fletchgen_runtime::kernel::Manifest;
use fletchgen_runtime::library::{Entry, Library};
use fletchgen_runtime::{Diagnostic, Filter, Query, cache, environment, fletcher, gpu};
use fletchgen_sim::{Engine, Simulator};

use crate::build::resolve_board_manifest;
use crate::{Backend, BackendOptions, Design, Error, Result, Settings};

/// Returns a filter that evaluates `query` on `options.backend`.
///
/// ```
/// use arrow_array::StringArray;
/// use fletchgen::{Backend, BackendOptions};
/// use fletchgen_runtime::{Format, Pattern, Query, Subject};
///
/// let query = Query::any_of([Pattern::regex("timeout after [0-9]+")], Subject::Text);
/// let options = BackendOptions { backend: Backend::Cpu, ..BackendOptions::default() };
/// let filter = fletchgen::open(query, &options)?;
///
/// let lines = StringArray::from(vec!["connected", "timeout after 30 ms"]);
/// assert_eq!(filter.select(&lines, Format::Indices)?.indices(), [1]);
/// # Ok::<(), fletchgen::Error>(())
/// ```
///
/// # Errors
///
/// Fails if a pattern is invalid, if `options.kernel` is incompatible with `query`, or if the
/// requested back end is unavailable.
pub fn open(query: Query, options: &BackendOptions) -> Result<Filter> {
    let kernels = match options.backend {
        Backend::Auto => {
            let options = options.to_discovery_options();
            return Ok(DiscoveredDevices::find_for_query(&query, &options)?
                .open_filter(query, &options)?);
        }
        Backend::Cpu => {
            options.read_explicit_kernel(&query)?;
            return Ok(Filter::on_cpu(query, options.threads)?);
        }
        Backend::Opencl => {
            options.read_explicit_kernel(&query)?;
            return Ok(Filter::on_gpu(query, &gpu::open_shared(&options.gpu)?)?);
        }
        _ => find_candidate_kernels(&query, options)?,
    };
    let mut first_error = None;
    for (kernel_directory, manifest) in kernels {
        match connect_device(&options.backend, &kernel_directory, manifest, options) {
            Ok((manifest, pipeline)) => return Ok(Filter::on_pipeline(query, manifest, pipeline)?),
            Err(error) => _ = first_error.get_or_insert(error),
        }
    }
    Err(first_error.unwrap_or_else(missing_kernel_error))
}

/// Returns the kernels to try on `options.backend`, in order of preference. There can be several,
/// because a library may contain kernels that were built for other card models.
fn find_candidate_kernels(
    query: &Query,
    options: &BackendOptions,
) -> Result<Vec<(PathBuf, Manifest)>> {
    if let Some(kernel) = options.read_explicit_kernel(query)? {
        return Ok(vec![kernel]);
    }
    let entries = Library::open(options.library.clone()).find_entries(query)?.into_iter();
    let to_valid_kernel =
        |entry: Entry| entry.is_valid().then_some((entry.directory, entry.manifest));
    Ok(match options.backend {
        Backend::Sim | Backend::Ghdl => {
            // A Parquet kernel would leave every other input to the CPU.
            let takes_arrays = |entry: &Entry| entry.manifest.page_kernel().is_none();
            let kernel = entries.filter(takes_arrays).find_map(to_valid_kernel);
            vec![kernel.map_or_else(|| get_or_generate_kernel(query), Ok)?]
        }
        Backend::Xrt | Backend::XrtOpencl => {
            entries.filter(Entry::has_bitstream).filter_map(to_valid_kernel).collect()
        }
        _ => Vec::new(),
    })
}

/// Returns the cached kernel for `query` with default settings, and writes it on a cache miss.
fn get_or_generate_kernel(query: &Query) -> Result<(PathBuf, Manifest)> {
    let kernel = Design::new(query.clone(), Settings::default())?.render();
    let key = kernel.manifest().design_hash.as_bytes();
    let directory = cache::get_or_build("kernels", key, |directory| kernel.write(directory))?;
    Ok((directory, kernel.manifest().clone()))
}

/// Opens the custom kernel in `kernel_directory` on `options.backend`.
///
/// A custom kernel has no CPU implementation, so [`Backend::Auto`] selects a card if both a card
/// and an xclbin for it exist, and Verilator otherwise.
///
/// ```no_run
/// use std::path::Path;
/// use std::time::Duration;
///
/// use arrow_array::RecordBatch;
/// use fletchgen::BackendOptions;
///
/// fn compute_sum(numbers: &RecordBatch) -> fletchgen::Result<u64> {
///     let accelerator = fletchgen::open_custom(Path::new("kernel"), &BackendOptions::default())?;
///     let mut job = accelerator.job();
///     job.queue("numbers", numbers)?;
///     Ok(accelerator.start(&job)?.wait(Duration::from_secs(60))?.result())
/// }
/// ```
///
/// # Errors
///
/// Fails if `kernel_directory` contains no custom kernel, if the original of a copied source has
/// changed, if the back end is the CPU or a GPU, or if the requested back end is unavailable. A
/// simulator also fails if the kernel's ports differ from its interface, or if its sources do not compile.
pub fn open_custom(kernel_directory: &Path, options: &BackendOptions) -> Result<Accelerator> {
    let manifest = Manifest::read(kernel_directory)?;
    manifest.interface()?;
    manifest.check_source_origins(kernel_directory)?;
    let backend = match &options.backend {
        Backend::Auto if Api::Xrt.can_run_kernel(kernel_directory, &manifest) => &Backend::Xrt,
        Backend::Auto => &Backend::Sim,
        backend => backend,
    };
    let (manifest, pipeline) = connect_device(backend, kernel_directory, manifest, options)?;
    Ok(Accelerator::new(manifest, pipeline)?)
}

/// Returns the manifest of the design that is loaded on the device, and the device's pipeline.
fn connect_device(
    backend: &Backend,
    kernel_directory: &Path,
    manifest: Manifest,
    options: &BackendOptions,
) -> Result<(Manifest, Pipeline)> {
    let open_simulator = |engine| -> Result<_> {
        let mut streams = Vec::new();
        if manifest.interface().is_ok() {
            check_kernel_ports(kernel_directory, &manifest)?;
            streams = list_kernel_streams(&manifest)?;
        }
        let options = &options.simulation;
        let simulator =
            Simulator::open_monitored(engine, kernel_directory, &manifest, streams, options)?;
        Ok(Pipeline::from_platform(Box::new(simulator)))
    };
    let open_cards = |api: Api| -> Result<_> {
        Ok(api.open(kernel_directory, &manifest, &options.cards.with_environment()?)?)
    };
    let pipeline = match backend {
        Backend::Auto | Backend::Cpu | Backend::Opencl => {
            return Err(Error::InvalidArgument(
                Diagnostic::new("a custom kernel cannot run on the CPU or a GPU")
                    .with_help("use the back end sim to simulate the kernel"),
            ));
        }
        Backend::Sim => open_simulator(Engine::Verilator)?,
        Backend::Ghdl => open_simulator(Engine::Ghdl)?,
        Backend::Xrt => open_cards(Api::Xrt)?,
        Backend::XrtOpencl => open_cards(Api::OpenCl)?,
        Backend::Fletcher(name) => fletcher::open(name, &manifest, options.cards.timeout)?,
        Backend::Ulx3s => {
            return connect_board(kernel_directory, manifest, options.serial_port.clone());
        }
    };
    Ok((manifest, pipeline))
}

fn connect_board(
    kernel_directory: &Path,
    manifest: Manifest,
    serial_port: Option<PathBuf>,
) -> Result<(Manifest, Pipeline)> {
    let serial_port = serial_port.or_else(|| environment::get_path("FLETCHGEN_SERIAL_PORT"));
    let serial_port = serial_port.ok_or_else(|| {
        let help = "set --serial-port or FLETCHGEN_SERIAL_PORT to a path such as /dev/ttyUSB0";
        let diagnostic = Diagnostic::new("the back end ulx3s requires a serial port");
        Error::InvalidArgument(diagnostic.with_help(help))
    })?;
    let manifest = resolve_board_manifest(kernel_directory, manifest)?;
    let board = Board::open(&serial_port, &manifest, board::REPLY_TIMEOUT)?;
    Ok((manifest, Pipeline::from_platform(Box::new(board))))
}

fn missing_kernel_error() -> Error {
    let help = "set --kernel to the directory that `generate` and `build` wrote, or add a card's \
                kernel with `library add`";
    let diagnostic = Diagnostic::new("a card needs a kernel with a bitstream, and none was found");
    Error::InvalidArgument(diagnostic.with_help(help))
}
