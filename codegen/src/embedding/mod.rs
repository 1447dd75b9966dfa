//! The files with which a kernel is used without fletchgen: file lists, a C header, a test bench
//! and Verilog. None of them is a source, so none affects the design hash.

mod file_list;
mod header;
mod host_map;
mod samples;
mod test_vectors;
mod testbench;
mod verilog;

use askama::Template;
use fletchgen_runtime::kernel::Manifest;

use self::file_list::FileList;
pub(crate) use self::host_map::{HostMap, HostRegister};
pub(crate) use self::test_vectors::TestVectors;
pub(crate) use self::verilog::rewrite_netlist;
use crate::render::render_template;

/// A user's sources may need the relaxed rules and the Synopsys packages that other tools provide.
const CUSTOM_GHDL_FLAGS: &str = "--std=08 -frelaxed -fsynopsys --mb-comments -Wno-hide";
const GHDL_FLAGS: &str = "--std=08 -Wno-hide";

/// The inputs of the embedding files that a manifest does not contain.
#[derive(Default)]
pub(crate) struct Embedding {
    pub host_map: HostMap,
    /// Empty for a custom kernel, whose results are unknown.
    pub test_vectors: TestVectors,
}

#[derive(Template)]
#[template(path = "embedding/README.md.j2", escape = "none")]
struct ReadmeSection<'a> {
    manifest: &'a Manifest,
    file_lists: &'a [FileList<'a>],
    header_path: &'a str,
    ghdl_flags: &'a str,
}

impl Embedding {
    /// Returns the section to append to the kernel's README, and the path and the text of each
    /// file. `top_level` is the VHDL that declares the entity `manifest.top`.
    pub fn render_files(
        &self,
        manifest: &Manifest,
        top_level: &str,
    ) -> (String, Vec<(String, String)>) {
        let file_lists = file_list::group_sources(manifest);
        let header_path = format!("include/{}.h", manifest.top);
        let readme_section = render_template(&ReadmeSection {
            manifest,
            file_lists: &file_lists,
            header_path: &header_path,
            ghdl_flags: if manifest.interface().is_ok() { CUSTOM_GHDL_FLAGS } else { GHDL_FLAGS },
        });
        let mut files = Vec::from_iter(
            file_lists
                .iter()
                .map(|list| (list.path.clone(), file_list::format_paths(&list.sources))),
        );
        files.push((header_path, header::render_header(manifest, &self.host_map)));
        files.extend(testbench::render_files(
            manifest,
            top_level,
            &self.host_map,
            &self.test_vectors,
        ));
        (readme_section, files)
    }
}
