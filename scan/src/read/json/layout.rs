//! Locates the rows of JSON Lines, of an array of objects, and of consecutive indented objects.

use std::ops::Range;

use crate::FileResult;
use crate::delimiters::DelimiterScanner;
use crate::read::source::{Block, Source};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Layout {
    /// One object per line.
    Lines,
    /// One array of objects.
    Array,
    /// Objects that span several lines, as `jq` prints them.
    Sequence,
}

/// Returns the first byte that is not white space, and the byte after it.
pub(super) fn peek_start(source: &mut Source) -> FileResult<Option<[u8; 2]>> {
    source.peek_until(|bytes| bytes.trim_ascii_start().first_chunk().copied())
}

impl Layout {
    pub fn detect(source: &mut Source) -> FileResult<Self> {
        Ok(match peek_start(source)? {
            Some([b'[', _]) => Self::Array,
            _ => {
                source.detect_line_terminator()?;
                let mut lines =
                    source.peek(0)?.trim_ascii_start().split(|byte| b"\n\r".contains(byte));
                match lines.next().unwrap_or_default().trim_ascii_end() {
                    [b'{'] | [b'{', .., b',' | b'{' | b'['] => Self::Sequence,
                    _ => Self::Lines,
                }
            }
        })
    }

    pub fn sample_rows(self, source: &mut Source) -> FileResult<Block> {
        match self {
            Self::Lines => source.sample_lines(),
            Self::Array | Self::Sequence => source.sample_rows(find_objects_end),
        }
    }

    pub fn split_into_blocks(self, source: Source, block_bytes: usize) -> crate::Stream<Block> {
        if self == Self::Lines {
            return Box::new(source.into_line_blocks(block_bytes));
        }
        let mut blocks = source.into_blocks(block_bytes, find_objects_end);
        let mut is_array_open = self == Self::Array;
        Box::new(std::iter::from_fn(move || match blocks.next() {
            Some(Ok(block)) => {
                is_array_open =
                    self == Self::Array && !block.bytes.trim_ascii_end().ends_with(b"]");
                Some(Ok(block))
            }
            None if std::mem::take(&mut is_array_open) => {
                Some(Err("file is truncated: the JSON array has no closing ]".into()))
            }
            other => other,
        }))
    }

    /// Returns the range of each row of `block`, and validates the punctuation between the rows.
    pub fn find_rows(self, block: &Block, is_first_block: bool) -> FileResult<Vec<Range<usize>>> {
        let bytes = &block.bytes[..];
        if self == Self::Lines {
            let is_row = |line: &Range<usize>| !bytes[line.clone()].trim_ascii_start().is_empty();
            return Ok(block.split_lines().filter(is_row).collect());
        }
        let check_gap = |gap: Range<usize>, allowed: &[&[u8]]| {
            let iter_tokens =
                || bytes[gap.clone()].iter().filter(|byte| !byte.is_ascii_whitespace());
            if allowed.iter().any(|expected| iter_tokens().eq(*expected)) {
                return Ok(());
            }
            let offset = gap.end - bytes[gap].trim_ascii_start().len();
            Err(block
                .create_error(offset, "expected a complete JSON object, in one array of objects"))
        };
        let (rows, mut gap_start) = (Vec::from_iter(find_objects(bytes)), 0);
        for row in &rows {
            let expected: &[u8] = match self {
                Self::Array if is_first_block && gap_start == 0 => b"[",
                Self::Array => b",",
                _ => b"",
            };
            check_gap(std::mem::replace(&mut gap_start, row.end)..row.start, &[expected])?;
        }
        let end: &[u8] = match self {
            Self::Array if is_first_block && rows.is_empty() => b"[]",
            Self::Array => b"]",
            _ => b"",
        };
        check_gap(gap_start..bytes.len(), &[b"", end])?;
        Ok(rows)
    }
}

fn find_objects_end(bytes: &[u8]) -> usize {
    find_objects(bytes).last().map_or(0, |object| object.end)
}

/// Returns the range of each complete outermost object, by matching braces outside strings.
fn find_objects(bytes: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let (mut scanner, mut offset) = (DelimiterScanner::new(bytes, *br#""\{}"#, 0), 0);
    std::iter::from_fn(move || {
        let (mut start, mut depth, mut is_in_string) = (0, 0_usize, false);
        loop {
            offset = scanner.find_next(offset) + 1;
            match (*bytes.get(offset - 1)?, is_in_string, depth) {
                (b'"', ..) => is_in_string = !is_in_string,
                (b'\\', ..) => offset += 1,
                (b'{', false, 0) => (start, depth) = (offset - 1, 1),
                (b'{', false, _) => depth += 1,
                (b'}', false, 1) => return Some(start..offset),
                (b'}', false, 2..) => depth -= 1,
                _ => {}
            }
        }
    })
}
