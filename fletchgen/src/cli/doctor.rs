//! `fletchgen doctor`

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::PathBuf;

use fletchgen::Result;
use fletchgen::build::tools;
use fletchgen_runtime::card::Api;
use fletchgen_runtime::gpu;
use fletchgen_sim::tools::{CXX, GHDL, MAKE, Tool, VERILATOR};
use serde::Serialize;

use super::console::{format_error, print_text};

/// The back ends that require no device, and the tools that each requires.
const HOST_BACKENDS: [(&str, &[Tool]); 3] =
    [("cpu", &[]), ("ghdl", &[GHDL]), ("sim", &[GHDL, VERILATOR, CXX, MAKE])];

/// List the installed tools, cards and GPUs, and explain how to install missing tools
#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report {
    tools: BTreeMap<&'static str, ToolReport>,
    #[serde(rename = "devices")]
    available_backends: Vec<&'static str>,
    /// The devices of each card or GPU back end.
    #[serde(rename = "cards")]
    devices: BTreeMap<&'static str, DeviceReport>,
}

#[derive(Serialize)]
struct DeviceReport {
    /// The device names, ordered by device index.
    names: Vec<String>,
    #[serde(rename = "problem")]
    error: Option<String>,
    /// A diagnostic for a back end that has devices.
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
}

#[derive(Serialize)]
struct ToolReport {
    path: Option<PathBuf>,
    version: Option<String>,
    #[serde(rename = "needed_for")]
    purpose: &'static str,
    #[serde(rename = "problem")]
    error: Option<String>,
    remedy: Option<&'static str>,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let report = Report::probe_system();
        if self.json {
            let json = serde_json::to_string_pretty(&report).expect("a report is serializable");
            return print_text(&(json + "\n"));
        }
        print_text(&report.to_text())
    }
}

impl Report {
    fn probe_system() -> Self {
        let tools: BTreeMap<_, _> =
            tools::ALL.iter().map(|tool| (tool.name, probe_tool(tool))).collect();
        let mut devices = BTreeMap::from(
            [Api::Xrt, Api::OpenCl].map(|api| (api.into(), DeviceReport::new(api.list_cards()))),
        );
        devices.insert("opencl", probe_gpus());

        let is_usable = |tool: &Tool| tools[tool.name].error.is_none();
        let host_backends = (HOST_BACKENDS.iter())
            .filter(|(_, required_tools)| required_tools.iter().all(is_usable))
            .map(|(name, _)| *name);
        let device_backends =
            devices.iter().filter(|(_, report)| report.error.is_none()).map(|(name, _)| *name);
        Self { available_backends: host_backends.chain(device_backends).collect(), tools, devices }
    }

    fn to_text(&self) -> String {
        let mut text = String::new();
        for (name, tool) in &self.tools {
            let (version, path) =
                (tool.version.as_deref().unwrap_or("-"), tool.path.clone().unwrap_or_default());
            let _ = writeln!(text, "{name:<12} {version:<8} {}", path.display());
            if let (Some(error), Some(remedy)) = (&tool.error, tool.remedy) {
                let _ = writeln!(text, "  {error}\n  required for {}: {remedy}", tool.purpose);
            }
        }
        for (backend, DeviceReport { names, error, note }) in &self.devices {
            let kind = if *backend == "opencl" { "gpu" } else { "card" };
            let lines =
                names.iter().enumerate().map(|(index, name)| format!("{kind} {index}: {name}"));
            for line in lines.chain(error.clone()).chain(note.clone()) {
                let _ = writeln!(text, "{backend:<10} {line}");
            }
        }
        format!("{text}back ends    {}\n", self.available_backends.join(", "))
    }
}

impl DeviceReport {
    fn new(device_names: fletchgen_runtime::Result<Vec<String>>) -> Self {
        let (names, error) = match device_names {
            Ok(names) => (names, None),
            Err(error) => (Vec::new(), Some(format_error(&error.into()))),
        };
        Self { names, error, note: None }
    }
}

fn probe_gpus() -> DeviceReport {
    let names =
        gpu::list_devices().map(|devices| devices.into_iter().map(describe_device).collect());
    let report = DeviceReport::new(names);
    // If there is no device, `error` already includes the driver diagnostic.
    let note = report.error.is_none().then(gpu::diagnose_nvidia_driver).flatten();
    DeviceReport { note, ..report }
}

fn describe_device(gpu::DeviceInfo { name, is_gpu, .. }: gpu::DeviceInfo) -> String {
    if is_gpu { name } else { format!("{name} (not a GPU, so auto does not select it)") }
}

fn probe_tool(tool: &Tool) -> ToolReport {
    let installed = tool.find_installation();
    let error = installed
        .as_ref()
        .map_or(Some("missing".to_owned()), |installed| tool.diagnose_version(installed));
    let (path, version) = installed.map(|installed| (installed.path, installed.version)).unzip();
    let remedy = error.as_ref().map(|_| tool.remedy);
    ToolReport { path, version, purpose: tool.purpose, error, remedy }
}
