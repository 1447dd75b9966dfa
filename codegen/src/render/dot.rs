//! The Graphviz diagrams of a filter kernel.

use askama::Template;
use fletchgen_regex::automaton::Action;
use fletchgen_runtime::kernel::Manifest;

use super::shell::Shell;
use super::text::format_dot_string;
use crate::Design;
use crate::labels::describe_action;

#[derive(Template)]
#[template(path = "design.dot.j2", escape = "none")]
pub(super) struct BlockDiagram<'a> {
    pub manifest: &'a Manifest,
    pub shell: &'a Shell,
}

#[derive(Template)]
#[template(path = "automaton.dot.j2", escape = "none")]
pub(super) struct StateDiagram<'a> {
    pub design: &'a Design,
}
