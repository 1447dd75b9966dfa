//! Parses an entity's ports, and generates a wrapper that registers each port.

use askama::Template;
use fletchgen_codegen::render_template;
use fletchgen_codegen::vhdl::{Port, SourceCode};
use fletchgen_runtime::Diagnostic;

use super::job::Job;
use super::plan::Plan;
use crate::{Error, Result};

/// Returns the ports of `job.entity()`. They are parsed from the VHDL, so that a wrapper always
/// matches the entity.
pub(super) fn parse_entity_ports(job: &Job) -> Result<Vec<Port>> {
    let entity = job.entity();
    let ports = job
        .sources
        .files
        .iter()
        .rev()
        .find_map(|file| SourceCode::new(&file.text).parse_ports(entity));
    ports.filter(|ports| ports.iter().any(Port::is_clock)).ok_or_else(|| {
        let message = format!("the sources declare no entity {entity} with a clock port");
        Error::InvalidArgument(Diagnostic::new(message).with_help("regenerate the kernel"))
    })
}

#[derive(Template)]
#[template(path = "flows/registered.vhd.j2", escape = "none")]
struct RegisteredWrapper<'a> {
    top: &'a str,
    entity: &'a str,
    clock: &'a str,
    ports: &'a [Port],
}

/// Adds a wrapper that registers each port of `job.entity()`, and returns the wrapper's entity
/// name. Its clock port is `clk`. Without the registers, an out-of-context build would not time the
/// paths to and from the ports.
pub(super) fn add_registered_wrapper(job: &Job, plan: &mut Plan) -> Result<String> {
    let (clocks, ports): (Vec<_>, Vec<_>) =
        parse_entity_ports(job)?.into_iter().partition(Port::is_clock);
    let (top, clock) = (format!("fletchgen_registered_{}", job.scope), &clocks[0].name);
    let wrapper = RegisteredWrapper { top: &top, entity: job.entity(), clock, ports: &ports };
    plan.add_vhdl(&top, render_template(&wrapper));
    Ok(top)
}
