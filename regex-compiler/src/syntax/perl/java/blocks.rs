//! Unicode blocks, as in `\p{InBasicLatin}`.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use regex_syntax::hir::ClassUnicode;

use crate::syntax::code_points::from_ranges;
use crate::syntax::unicode::UNICODE_13;

/// Every block starts at a multiple of this number of code points.
const ALIGNMENT: usize = 16;

/// The blocks of Unicode 13, keyed by the uppercase form of each name that Java accepts.
static BLOCKS: LazyLock<HashMap<String, RangeInclusive<u32>>> = LazyLock::new(|| {
    let starts = ('\0'..=char::MAX).step_by(ALIGNMENT);
    let mut blocks: Vec<_> = starts.filter_map(unicode_blocks::find_unicode_block).collect();
    blocks.dedup();
    blocks.retain(|block| {
        (block.start()..=block.end()).filter_map(char::from_u32).any(|c| UNICODE_13.is_assigned(c))
    });
    let aliases = blocks.iter().flat_map(|block| {
        let name = block.name().to_uppercase();
        let (legacy_name, last) = match name.as_str() {
            "GREEK AND COPTIC" => ("GREEK", block.end()),
            "CYRILLIC SUPPLEMENT" => ("CYRILLIC SUPPLEMENTARY", block.end()),
            "COMBINING DIACRITICAL MARKS FOR SYMBOLS" => {
                ("COMBINING MARKS FOR SYMBOLS", block.end())
            }
            "AHOM" => (name.as_str(), 0x1173F),
            "EGYPTIAN HIEROGLYPH FORMAT CONTROLS" => (name.as_str(), 0x1343F),
            "TANGUT SUPPLEMENT" => (name.as_str(), 0x18D8F),
            _ => (name.as_str(), block.end()),
        };
        let constant_name = legacy_name.replace([' ', '-'], "_");
        [
            constant_name,
            legacy_name.replace(' ', ""),
            legacy_name.into(),
            name.replace(' ', ""),
            name,
        ]
        .map(|alias| (alias, block.start()..=last))
    });
    aliases.collect()
});

pub(super) fn find_block(name: &str) -> Option<ClassUnicode> {
    BLOCKS.get(&name.to_uppercase()).map(|range| from_ranges([range.clone()]))
}
