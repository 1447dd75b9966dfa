//! Inspects a custom kernel that has been generated: its streams, and the user's current entity.

use std::path::Path;

use fletchgen_runtime::Diagnostic;
use fletchgen_runtime::kernel::{
    Direction, KernelStream, ListLength, Manifest, SourceOrigins, StreamKind, read_vhdl,
};

use super::port_validator::PortValidator;
use super::shell::Shell;
use super::wiring::{ComponentKind, Field, Stream};
use crate::vhdl::SourceCode;
use crate::{Error, Result};

/// Checks that the entity in the current sources of `kernel_directory` has the ports that the
/// stored top level connects.
///
/// # Errors
///
/// Fails if `manifest` is not a custom kernel's, if a source is unreadable, or if the ports differ.
pub fn check_kernel_ports(kernel_directory: &Path, manifest: &Manifest) -> Result<()> {
    let shell = Shell::from_manifest(manifest)?;
    let entity = &shell.interface.kernel;
    for source in manifest.sources.iter().filter(|source| manifest.get_library(source).is_none()) {
        let code = SourceCode::new(&read_vhdl(&kernel_directory.join(source))?);
        let Some(validator) = PortValidator::new(&shell, &code) else { continue };
        let path =
            SourceOrigins::read(kernel_directory)?.resolve_display_path(kernel_directory, source);
        if let Some(message) = validator.describe_differences(&path, &[]) {
            let template = kernel_directory.join(format!("template/{entity}.vhd"));
            let help = format!("{} declares the expected ports", template.display());
            return Err(Error::IncompatibleKernel(Diagnostic::new(message).with_help(help)));
        }
    }
    Ok(())
}

/// Returns the streams on the ports of the custom kernel that `manifest` describes.
///
/// # Errors
///
/// Fails if `manifest` is not a custom kernel's.
pub fn list_kernel_streams(manifest: &Manifest) -> Result<Vec<KernelStream>> {
    let Shell { tree, wiring, .. } = Shell::from_manifest(manifest)?;
    let mut streams = Vec::new();
    for field in &wiring.fields {
        let create_stream = |name, kind, lane_count, payload_ports| KernelStream {
            name,
            kind,
            batch_index: tree[field.node_index].batch_index,
            mode: field.mode,
            lane_count,
            payload_ports,
        };
        let name = &field.name;
        let mut command_ports = vec![format!("{name}_cmd_firstIdx"), format!("{name}_cmd_tag")];
        if field.mode == Direction::Read {
            command_ports.push(format!("{name}_cmd_lastIdx"));
        }
        streams.push(create_stream(format!("{name}_cmd"), StreamKind::Command, 1, command_ports));
        let first_index = streams.len();
        streams.extend(field.streams.iter().map(|stream| {
            let kind = get_stream_kind(field, stream, first_index);
            create_stream(stream.name.clone(), kind, stream.lane_count, list_payload(field, stream))
        }));
        streams.push(create_stream(format!("{name}_unl"), StreamKind::Unlock, 1, Vec::new()));
    }
    Ok(streams)
}

/// `first_index` is the index of the first data stream of `field` among all streams.
fn get_stream_kind(field: &Field, stream: &Stream, first_index: usize) -> StreamKind {
    let mut components = field.components.iter();
    match components.find(|component| component.item_stream_index == Some(stream.index)) {
        Some(list) => StreamKind::Items {
            list_stream_index: first_index + list.stream_index,
            length: match list.kind {
                ComponentKind::Sizes(size) => ListLength::Fixed(size),
                _ => ListLength::Port(list.port.clone()),
            },
        },
        None if stream.is_packed => StreamKind::Packed,
        None => StreamKind::Rows,
    }
}

fn list_payload(field: &Field, stream: &Stream) -> Vec<String> {
    let components = field.components.iter().filter(|component| {
        component.stream_index == stream.index
            && !matches!(component.kind, ComponentKind::Sizes(_) | ComponentKind::Packed(_))
    });
    components.map(|component| component.port.clone()).collect()
}
