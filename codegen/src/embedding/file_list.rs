//! The lists of a kernel's sources, with one path per line in compile order.

use fletchgen_runtime::kernel::Manifest;

/// Sources that one command compiles.
pub(super) struct FileList<'a> {
    pub path: String,
    /// The VHDL library, or `None` for `work`.
    pub library: Option<&'a str>,
    pub sources: Vec<&'a str>,
}

/// Returns the file lists in compile order. `files.f` is the last, and has all sources of `work`,
/// on which a named library cannot depend. A named library has several lists only if the sources of
/// another library lie between its own.
pub(super) fn group_sources(manifest: &Manifest) -> Vec<FileList<'_>> {
    let sources = manifest.sources.iter().map(String::as_str);
    let (library_sources, work_sources): (Vec<_>, Vec<_>) =
        sources.partition(|source| manifest.get_library(source).is_some());
    let mut lists: Vec<FileList> = Vec::new();
    for sources in library_sources
        .chunk_by(|left, right| manifest.get_library(left) == manifest.get_library(right))
    {
        let library = manifest.get_library(sources[0]);
        let name = library.unwrap_or_default();
        let path = match lists.iter().filter(|list| list.library == library).count() {
            0 => format!("files.{name}.f"),
            list_count => format!("files.{name}.{}.f", list_count + 1),
        };
        lists.push(FileList { path, library, sources: sources.into() });
    }
    lists.push(FileList { path: "files.f".into(), library: None, sources: work_sources });
    lists
}

/// Returns one line per path. No tool can read a line as an option or as a comment.
pub(super) fn format_paths(paths: &[impl AsRef<str>]) -> String {
    let lines = paths.iter().map(AsRef::as_ref).map(|path| {
        let is_plain = path.starts_with(|first: char| first.is_ascii_alphanumeric());
        let path = path.replace('\n', "\\n").replace('\r', "\\r");
        format!("{}{path}\n", if is_plain { "" } else { "./" })
    });
    lines.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn named_libraries_precede_work_and_preserve_their_order() {
        let manifest = serde_json::json!({
            "format": 1, "top": "k_top", "bytes_per_cycle": 4, "bus_width": 32,
            "control": "fletcher", "design_hash": "", "source_digest": "",
            "registers": [], "files": {},
            "sources": ["common.vhd", "a1.vhd", "a2.vhd", "b.vhd", "k.vhd", "a3.vhd", "k_top.vhd"],
            "interface": {
                "kernel": "k", "batches": [], "registers": [], "profiled": [],
                "libraries": {"a1.vhd": "a", "a2.vhd": "a", "a3.vhd": "a", "b.vhd": "b"},
            },
        });
        let manifest: Manifest = serde_json::from_value(manifest).unwrap();
        let lists = group_sources(&manifest)
            .into_iter()
            .map(|list| format!("{} {:?} {}", list.path, list.library, list.sources.join(" ")));
        let expected = [
            "files.a.f Some(\"a\") a1.vhd a2.vhd",
            "files.b.f Some(\"b\") b.vhd",
            "files.a.2.f Some(\"a\") a3.vhd",
            "files.f None common.vhd k.vhd k_top.vhd",
        ];
        assert_eq!(Vec::from_iter(lists), expected);
    }

    #[test]
    fn path_is_never_an_option_or_two_lines() {
        assert_eq!(format_paths(&["a b.vhd", "--x.vhd", "a\n-b"]), "a b.vhd\n./--x.vhd\na\\n-b\n");
    }
}
