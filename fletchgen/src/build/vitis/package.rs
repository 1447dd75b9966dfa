//! The Vivado step that packages a kernel as an `.xo`.

use askama::Template;
use fletchgen_codegen::render_template;
use fletchgen_codegen::vhdl::Port;
use fletchgen_runtime::kernel::Manifest;

use super::MEMORY_PORT;
use super::bursts::BurstLimits;
use crate::Result;
use crate::build::job::Job;
use crate::build::plan::{Plan, VhdlFile};
use crate::build::vivado::create_batch_step;
use crate::build::wrapper::parse_entity_ports;

pub(super) const OBJECT_FILE: &str = "kernel.xo";
const IP_VENDOR: &str = "fletchgen";
const IP_LIBRARY: &str = "kernel";

#[derive(Template)]
#[template(path = "flows/vitis.vhd.j2", escape = "none")]
struct TopEntity<'a> {
    name: &'a str,
    entity: &'a str,
    ports: &'a [Port],
}

impl TopEntity<'_> {
    fn get_vitis_port_name(&self, port: &Port) -> String {
        match port.name.as_str() {
            "aclk" => "ap_clk".into(),
            "aresetn" => "ap_rst_n".into(),
            name => name.replacen("m_axi", MEMORY_PORT, 1),
        }
    }
}

#[derive(Template)]
#[template(path = "flows/kernel.xml.j2", escape = "html")]
struct KernelXml<'a> {
    name: &'a str,
    manifest: &'a Manifest,
}

#[derive(Template)]
#[template(path = "flows/package.tcl.j2", escape = "none")]
struct PackageScript<'a> {
    name: &'a str,
    manifest: &'a Manifest,
    vhdl_files: &'a [VhdlFile],
    top_file: &'a str,
    device: &'a str,
    bursts: BurstLimits,
}

/// Adds the step that packages the kernel of `job` for `device`, as the Vitis kernel `name`.
pub(super) fn add_package_step(job: &Job, plan: &mut Plan, name: &str, device: &str) -> Result<()> {
    let (manifest, bursts) = (job.manifest(), BurstLimits::from_sources(job.sources)?);
    let top = TopEntity { name, entity: &manifest.top, ports: &parse_entity_ports(job)? };
    let top_file = plan.add_file(format!("src/{name}.vhd"), render_template(&top));
    let xml_file =
        plan.add_file("kernel.xml".into(), render_template(&KernelXml { name, manifest }));
    let vhdl_files = plan.vhdl_files();
    let script = PackageScript { name, manifest, vhdl_files, top_file: &top_file, device, bursts };
    let script = render_template(&script);
    let package_step = create_batch_step(job, plan, "package", script)
        .with_inputs([top_file, xml_file])
        .with_outputs([OBJECT_FILE])
        .with_byproducts(["packaging", "ip"]);
    plan.add_step(package_step);
    Ok(())
}
