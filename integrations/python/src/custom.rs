//! Python classes for custom kernels, their jobs and their reports.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use fletchgen::{Backend, BackendOptions};
use fletchgen_runtime::custom::{self, Accelerator};
use fletchgen_runtime::interrupt::{POLL_INTERVAL, check_interrupt};
use fletchgen_runtime::kernel::Counter;
use pyo3::exceptions::{PyTimeoutError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyInt};
use strum::VariantArray;

use crate::batch::{self, Batch};
use crate::error::to_exception;
use crate::signals::{detach_interruptibly, run_on_thread};

/// A custom kernel on a device, which is opened once and runs any number of jobs.
///
/// `backend` defaults to $FLETCHGEN_BACKEND, or else "auto". A job on a card times out after
/// `card_timeout` seconds.
#[pyclass(frozen, module = "fletchgen")]
pub struct Kernel(Accelerator);

#[pymethods]
impl Kernel {
    #[new]
    #[pyo3(signature = (kernel_directory, backend = None, card_timeout = None))]
    fn new(
        py: Python,
        kernel_directory: PathBuf,
        backend: Option<String>,
        card_timeout: Option<f64>,
    ) -> PyResult<Self> {
        let requested_backend = backend.filter(|name| !name.is_empty()).map(|name| name.parse());
        let backend =
            requested_backend.unwrap_or_else(Backend::from_environment).map_err(to_exception)?;
        let mut options = BackendOptions { backend, ..BackendOptions::default() };
        options.cards.timeout = card_timeout.map_or(Ok(options.cards.timeout), to_duration)?;
        let open_accelerator = move || fletchgen::open_custom(&kernel_directory, &options);
        detach_interruptibly(py, || run_on_thread(open_accelerator)).map(Self)
    }

    /// The name of the back end, such as "sim".
    #[getter]
    fn backend(&self) -> &str {
        self.0.backend()
    }

    /// Returns a job with no input batch, and each register at its initial value.
    fn job(&self) -> Job {
        Job(self.0.job())
    }

    /// Uploads the job's batches and starts the kernel, without waiting for either.
    fn start(&self, job: &Job) -> PyResult<JobHandle> {
        self.0.start(&job.0).map(|handle| JobHandle(Mutex::new(Some(handle)))).map_err(to_exception)
    }
}

/// The batches, ranges and registers for a run. Each method returns the job.
#[pyclass(module = "fletchgen")]
pub struct Job(custom::Job);

#[pymethods]
impl Job {
    /// Adds `batch`, a record batch, a table or a data frame, as the input `name`.
    fn queue<'py>(
        mut this: PyRefMut<'py, Self>,
        name: &str,
        batch: &Bound<PyAny>,
    ) -> PyResult<PyRefMut<'py, Self>> {
        this.0.queue(name, &batch::import_batch(batch)?).map_err(to_exception)?;
        Ok(this)
    }

    /// Sets a batch's `firstidx` and `lastidx` ports: the rows from `first` to `last - 1`.
    fn set_range<'py>(
        mut this: PyRefMut<'py, Self>,
        name: &str,
        first: usize,
        last: usize,
    ) -> PyResult<PyRefMut<'py, Self>> {
        this.0.set_range(name, first..last).map_err(to_exception)?;
        Ok(this)
    }

    /// Sets a control register. A negative value is written as its two's complement.
    fn set_register<'py>(
        mut this: PyRefMut<'py, Self>,
        name: &str,
        value: &Bound<PyAny>,
    ) -> PyResult<PyRefMut<'py, Self>> {
        let index = value.py().import("operator")?.call_method1("index", (value,))?;
        let digits: String = index.call_method1("__format__", ("d",))?.extract()?;
        let value = fletchgen::parse_integer(&digits).expect("Python prints an integer as digits");
        this.0.set_register(name, value).map_err(to_exception)?;
        Ok(this)
    }

    /// Sets the capacity of an output batch in rows, or of a field such as "people.name.chars" in
    /// elements. Without one, a kernel that exceeds the estimated capacity is launched again.
    fn set_capacity<'py>(
        mut this: PyRefMut<'py, Self>,
        path: &str,
        elements: usize,
    ) -> PyResult<PyRefMut<'py, Self>> {
        this.0.set_capacity(path, elements).map_err(to_exception)?;
        Ok(this)
    }
}

/// A handle to a started job.
#[pyclass(frozen, module = "fletchgen")]
pub struct JobHandle(Mutex<Option<custom::JobHandle>>);

#[pymethods]
impl JobHandle {
    /// Waits for the report. After `timeout` seconds the job is stopped, with a TimeoutError.
    #[pyo3(signature = (timeout = 60.0))]
    fn wait(&self, py: Python, timeout: f64) -> PyResult<Report> {
        let (started, timeout) = (Instant::now(), to_duration(timeout)?);
        let handle = self.0.lock().unwrap_or_else(PoisonError::into_inner).take();
        let mut handle =
            handle.ok_or_else(|| PyValueError::new_err("wait() was already called on this job"))?;
        detach_interruptibly(py, move || {
            loop {
                if let Some(report) =
                    handle.poll(POLL_INTERVAL.min(timeout.saturating_sub(started.elapsed())))
                {
                    return report.map(Report).map_err(to_exception);
                }
                if started.elapsed() >= timeout {
                    return Err(PyTimeoutError::new_err(format!(
                        "the kernel timed out after {timeout:?}"
                    )));
                }
                check_interrupt().map_err(to_exception)?;
            }
        })
    }
}

/// The results of one run of a kernel.
#[pyclass(frozen, module = "fletchgen")]
pub struct Report(custom::Report);

#[pymethods]
impl Report {
    /// The kernel's `result` port, unsigned.
    #[getter]
    fn result(&self) -> u64 {
        self.0.result()
    }

    /// The status registers by name, unsigned.
    #[getter]
    fn registers<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let registers = PyDict::new(py);
        for (name, value) in self.0.registers() {
            registers.set_item(name, py.get_type::<PyInt>().call1((value.to_string(),))?)?;
        }
        Ok(registers)
    }

    /// The output batches by name.
    #[getter]
    fn batches<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let batches = PyDict::new(py);
        self.0
            .batches()
            .iter()
            .try_for_each(|(name, batch)| batches.set_item(name, Batch(batch.clone())))?;
        Ok(batches)
    }

    /// For each profiled stream, its counters by name.
    #[getter]
    fn counters<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let streams = PyDict::new(py);
        for stream in &self.0.profile().streams {
            let counters = PyDict::new(py);
            Counter::VARIANTS.iter().try_for_each(|&counter| {
                counters.set_item(counter.to_string(), stream.get(counter))
            })?;
            streams.set_item(&stream.name, counters)?;
        }
        Ok(streams)
    }

    /// A table of where the profiled streams stall.
    #[getter]
    fn profile(&self) -> String {
        self.0.profile().to_string()
    }

    /// The clock cycles from start to done, or None where the platform does not count them.
    #[getter]
    fn cycles(&self) -> Option<u64> {
        self.0.cycle_count()
    }
}

fn to_duration(seconds: f64) -> PyResult<Duration> {
    Duration::try_from_secs_f64(seconds).map_err(|_| {
        PyValueError::new_err(format!(
            "a timeout must be a non-negative number of seconds, not {seconds}"
        ))
    })
}
