//! The host-side description of a generated kernel. The generator derives the VHDL from the same
//! types.

mod batch;
mod bitstream;
mod interface;
mod manifest;
mod origins;
mod pages;
mod patterns;
mod registers;
mod report;
mod sources;
mod status;
mod stored_fields;
mod streams;
mod tree;

pub use batch::{Batch, Direction};
pub use bitstream::Bitstream;
pub use interface::{
    Counter, CustomRegister, ExternalPort, IgnoredBuffer, Interface, ProfiledStream, StatusEntry,
};
pub(crate) use manifest::invalid_file_diagnostic;
pub use manifest::{KernelKind, Manifest};
pub use origins::SourceOrigins;
pub use pages::{DevicePage, PageCodec, PageFault, PageKernel, PageLevels, RecordKind};
pub use patterns::{Loadable, MatcherInfo, Patterns, StreamMatcher};
pub use registers::{
    Control, ControlRegister, Flag, Register, Role, build_page_register_map, build_register_map,
};
pub use report::{Report, Resources};
pub use sources::{is_inside_directory, read_vhdl};
pub use status::{Fault, Status, StatusWord};
pub use streams::{KernelStream, ListLength, StreamKind};
pub use tree::{BufferKind, Node, NodeKind, NodeLayout, Tree};
