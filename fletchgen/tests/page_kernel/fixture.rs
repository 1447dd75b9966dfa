//! The kernel that most tests share, pages for it, and a reference decoder.

use std::sync::LazyLock;

use arrow_buffer::{BooleanBuffer, Buffer};
use fastrand::Rng;
use fletchgen::{Backend, ParquetDesign, Settings};
use fletchgen_runtime::device::{PageMatcher, PageResult};
use fletchgen_runtime::kernel::{DevicePage, PageCodec, PageLevels};
use fletchgen_runtime::{Pattern, Query, Subject};
use fletchgen_sim::Options;
use regex::Regex;
use tempfile::TempDir;

use crate::support::fixture::{KernelFixture, REGEX};

pub const CODECS: [PageCodec; 3] = [PageCodec::Snappy, PageCodec::Lz4Raw, PageCodec::Uncompressed];
/// Three groups, so that a value has an unused result bit.
pub const REGEXES: [&str; 3] = [REGEX, "ab+c", "c$"];

pub fn create_query() -> Query {
    Query::each_of(REGEXES.map(Pattern::regex), Subject::Text)
}

pub fn write_kernel(design: ParquetDesign) -> KernelFixture<ParquetDesign> {
    let directory = TempDir::new().unwrap();
    design.render().write(directory.path()).unwrap();
    KernelFixture { design, query: create_query(), directory }
}

/// Generates a kernel with two lanes. Every call has the same design, and so shares one model.
pub fn create_kernel() -> KernelFixture<ParquetDesign> {
    let settings = Settings { bus_width: 128, read_latency: 100, ..Settings::default() };
    write_kernel(ParquetDesign::new(create_query(), Some(2), settings).unwrap())
}

pub fn open_matcher(backend: &Backend, options: Options) -> PageMatcher {
    create_kernel().open_filter(backend, options).get_page_matcher().unwrap()
}

/// Returns values of which each regex matches some: repeated, empty, short and long ones.
pub fn generate_values(rng: &mut Rng, value_count: usize) -> Vec<String> {
    const PARTS: [&str; 9] = ["a", "a", "b", "bc", "c", "é", ";", "€", "\u{10FFFF}"];
    let mut values = Vec::<String>::new();
    while values.len() < value_count {
        let max_part_count = [1, 3, 5, 5, 12, 12, 40, 150][rng.usize(..8)];
        let parts = (0..rng.usize(..max_part_count)).map(|_| PARTS[rng.usize(..PARTS.len())]);
        let value = String::from_iter(parts);
        values.push(match rng.u8(..8) {
            0 => format!("a{}é", value.replace(';', "")),
            1..3 => rng.choice(&values).cloned().unwrap_or(value),
            _ => value,
        });
    }
    values
}

/// Returns `items`, each with a length prefix.
pub fn encode_plain(items: &[impl AsRef<[u8]>]) -> Vec<u8> {
    let encode_item = |item: &[u8]| [&(item.len() as u32).to_le_bytes(), item].concat();
    items.iter().flat_map(|item| encode_item(item.as_ref())).collect()
}

/// A page and its bytes. `descriptor.bytes` is set when the page is launched.
#[derive(Clone, Debug)]
pub struct TestPage {
    pub bytes: Vec<u8>,
    pub descriptor: DevicePage,
}

impl TestPage {
    /// Creates a page of text without levels or a checksum, from a `block` of `size` bytes.
    pub fn from_block(codec: PageCodec, block: Vec<u8>, size: usize) -> Self {
        let descriptor = DevicePage {
            bytes: 0..0,
            codec,
            levels: PageLevels::Absent,
            uncompressed_bytes: size,
            max_value_count: size,
            checksum: None,
            is_text: true,
        };
        Self { bytes: block, descriptor }
    }

    pub fn from_data(codec: PageCodec, data: &[u8]) -> Self {
        let block = match codec {
            PageCodec::Uncompressed => data.to_vec(),
            PageCodec::Snappy => snap::raw::Encoder::new().compress_vec(data).unwrap(),
            PageCodec::Lz4Raw => lz4_flex::block::compress(data),
        };
        Self::from_block(codec, block, data.len())
    }

    /// Generates a valid page with a random codec and level layout, and up to `max_value_count`
    /// values.
    pub fn generate(rng: &mut Rng, max_value_count: usize) -> Self {
        let (codec, value_count) = (CODECS[rng.usize(..3)], rng.usize(..=max_value_count));
        let values = encode_plain(&generate_values(rng, value_count));
        let levels = Vec::from_iter((0..rng.usize(..50)).map(|_| rng.u8(..)));
        let mut page = Self::from_data(codec, &values);
        match rng.u8(..3) {
            0 => {}
            1 => {
                page = Self::from_data(codec, &[encode_plain(&[levels]), values].concat());
                page.descriptor.levels = PageLevels::Prefixed;
            }
            _ => {
                page.descriptor.levels = PageLevels::Leading(levels.len());
                page.bytes.splice(..0, levels);
            }
        }
        page.descriptor.max_value_count = value_count + rng.usize(..2);
        page
    }

    pub fn with_checksum(mut self) -> Self {
        self.descriptor.checksum = Some(crc32fast::hash(&self.bytes));
        self
    }

    /// Returns the expected result according to `snap`, `lz4_flex` and `regex`, or `None` if the
    /// page is corrupt.
    pub fn decode_on_host(&self) -> Option<PageResult> {
        static COMPILED: LazyLock<[Regex; 3]> =
            LazyLock::new(|| REGEXES.map(|regex| Regex::new(regex).unwrap()));
        let DevicePage { levels, max_value_count, checksum, .. } = self.descriptor;
        let data = self.decompress()?;
        let (mut remaining, mut items) = (&data[..], Vec::new());
        while !remaining.is_empty() {
            let (length, rest) = remaining.split_first_chunk()?;
            let item;
            (item, remaining) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
            items.push(item);
        }
        let (levels, values) = items.split_at_checked((levels == PageLevels::Prefixed).into())?;
        let values = values.iter().map(|value| str::from_utf8(value).ok());
        let (levels, values) = (levels.concat(), values.collect::<Option<Vec<_>>>()?);
        let is_valid = values.len() <= max_value_count
            && levels.len() <= max_value_count + 64
            && checksum.is_none_or(|checksum| checksum == crc32fast::hash(&self.bytes));
        let match_values = |regex: &Regex| {
            BooleanBuffer::from_iter(values.iter().map(|value| regex.is_match(value)))
        };
        is_valid.then(|| PageResult {
            value_count: values.len(),
            matches: COMPILED.iter().map(match_values).collect(),
            levels,
            ..PageResult::default()
        })
    }

    fn decompress(&self) -> Option<Vec<u8>> {
        let DevicePage { codec, levels, uncompressed_bytes: size, .. } = self.descriptor;
        let start = if let PageLevels::Leading(byte_count) = levels { byte_count } else { 0 };
        let (block, mut data) = (self.bytes.get(start..)?, vec![0; size]);
        let byte_count = match codec {
            // Some writers do not compress an empty input.
            PageCodec::Snappy if block.is_empty() => 0,
            PageCodec::Snappy => snap::raw::Decoder::new().decompress(block, &mut data).ok()?,
            PageCodec::Lz4Raw => lz4_flex::block::decompress_into(block, &mut data).ok()?,
            PageCodec::Uncompressed => return (block.len() == size).then(|| block.to_vec()),
        };
        (byte_count == size).then_some(data)
    }
}

/// Matches `pages` in one launch, with a random number of other bytes before each.
pub fn launch_pages(
    rng: &mut Rng,
    matcher: &PageMatcher,
    pages: &[TestPage],
) -> fletchgen_runtime::Result<Vec<PageResult>> {
    let (mut buffer, mut descriptors) = (Vec::new(), Vec::new());
    for TestPage { bytes, descriptor } in pages {
        buffer.extend((0..rng.usize(..16)).map(|_| rng.u8(..)));
        let range = buffer.len()..buffer.len() + bytes.len();
        descriptors.push(DevicePage { bytes: range, ..descriptor.clone() });
        buffer.extend(bytes);
    }
    matcher.match_pages(0, &Buffer::from(buffer), &descriptors)
}

/// Asserts that the kernel returns the expected result for each of `pages`, which must be valid.
#[track_caller]
pub fn assert_results(rng: &mut Rng, matcher: &PageMatcher, pages: &[TestPage]) {
    let results = launch_pages(rng, matcher, pages).unwrap();
    assert_eq!(results.len(), pages.len());
    for (index, (page, result)) in pages.iter().zip(results).enumerate() {
        let (expected, descriptor) = (page.decode_on_host().unwrap(), &page.descriptor);
        assert!(result == expected, "page {index} has faults {:?}: {descriptor:?}", result.faults);
    }
}
