//! Runs user-defined kernels. See [`Accelerator`] for an example.

mod assemble;
mod capacity;

mod flatten;
mod job;
mod job_handle;
mod launch;
mod profile;
mod report;
mod schema_check;

use std::sync::Arc;

pub use num_bigint::{BigInt, BigUint};

pub use self::job::Job;
pub use self::job_handle::JobHandle;
pub use self::profile::{Profile, StreamCounts};
pub use self::report::Report;
use crate::device::Pipeline;
use crate::kernel::{Interface, Manifest, Tree};
use crate::{Error, Result};

/// A device with a custom kernel loaded. It runs any number of jobs, started from any thread.
///
/// # Examples
///
/// ```no_run
/// use std::path::Path;
/// use std::time::Duration;
///
/// use fletchgen_runtime::card::{Api, Options};
/// use fletchgen_runtime::custom::Accelerator;
/// use fletchgen_runtime::kernel::Manifest;
///
/// # fn run_sum(batch: arrow_array::RecordBatch) -> fletchgen_runtime::Result<()> {
/// let kernel_directory = Path::new("kernel");
/// let manifest = Manifest::read(kernel_directory)?;
/// let pipeline = Api::Xrt.open(kernel_directory, &manifest, &Options::default())?;
/// let accelerator = Accelerator::new(manifest, pipeline)?;
///
/// let mut job = accelerator.job();
/// job.queue("numbers", &batch)?.set_range("numbers", 10..20)?.set_register("threshold", -5)?;
/// let report = accelerator.start(&job)?.wait(Duration::from_secs(10))?;
/// println!("{}", report.result());
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct Accelerator {
    design: Arc<Design>,
    pipeline: Arc<Pipeline>,
}

/// A custom kernel's manifest, with its interface and field tree.
struct Design {
    manifest: Manifest,
    interface: Interface,
    tree: Tree,
}

impl Design {
    fn new(manifest: Manifest) -> Result<Arc<Self>> {
        let interface = manifest.interface()?.clone();
        Ok(Arc::new(Self { tree: Tree::new(&interface.batches)?, manifest, interface }))
    }
}

impl Accelerator {
    /// Creates an accelerator from `pipeline`, whose compute units must implement the kernel of
    /// `manifest`.
    pub fn new(manifest: Manifest, pipeline: Pipeline) -> Result<Self> {
        Ok(Self { design: Design::new(manifest)?, pipeline: Arc::new(pipeline) })
    }

    /// Returns the name of the back end.
    pub fn backend(&self) -> &str {
        &self.pipeline.name
    }

    /// Creates a job with no batch queued and every register at its initial value.
    pub fn job(&self) -> Job {
        Job::from_design(self.design.clone())
    }

    /// Uploads the batches of `job` and starts the kernel asynchronously. Concurrent jobs are
    /// distributed over the compute units, and queue if all are busy.
    pub fn start(&self, job: &Job) -> Result<JobHandle> {
        if job.design.manifest.design_hash != self.design.manifest.design_hash {
            return Err(Error::IncompatibleKernel(
                "the job was created for a different kernel".into(),
            ));
        }
        job.validate()?;
        JobHandle::spawn(job.clone(), self.pipeline.clone())
    }
}

/// Returns `value` as an integer of `width_bits` bits, in two's complement if negative. Returns
/// `None` if it is out of range for both a signed and an unsigned integer of that width.
pub fn encode_integer(value: &BigInt, width_bits: u32) -> Option<BigUint> {
    let modulus = BigInt::from(1) << width_bits;
    let is_in_range = *value < modulus && *value >= -(&modulus >> 1u8);
    is_in_range.then(|| (value & (modulus - 1u8)).into_parts().1)
}

/// Returns the index paired with `name` in `names`, or an error that lists the valid names.
fn find_index_by_name<'a>(
    description: &str,
    name: &str,
    names: impl Iterator<Item = (usize, &'a str)>,
) -> Result<usize> {
    let (indices, names): (Vec<_>, Vec<_>) = names.unzip();
    let index =
        names.iter().position(|candidate| *candidate == name).map(|position| indices[position]);
    index.ok_or_else(|| {
        Error::InvalidArgument(
            format!("the kernel has no {description} {name:?}; it has {names:?}").into(),
        )
    })
}
