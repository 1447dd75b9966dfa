//! The register writes and the checks of a test bench that launches a kernel.

use fletchgen_runtime::kernel::{BufferKind, Flag, Manifest, PageKernel, Role, StatusWord};

use super::image::MemoryImage;
use super::pages::TestPage;
use crate::embedding::{HostMap, HostRegister, TestVectors};

/// The address of offset 0. It has a high word, so that a kernel that ignores one fails.
pub(super) const BASE_ADDRESS: u64 = 0x12_0000_0000;
/// Each region is aligned to the widest bus, because a kernel accesses complete beats.
const REGION_ALIGNMENT: u32 = 64;
/// A custom kernel's input buffers share one region of zeros, and its output buffers another.
const CUSTOM_REGION_BYTES: u32 = 1 << 24;
const CUSTOM_ROW_COUNT: u64 = 4;
const TOKEN: u32 = 0x7E57_0001;

pub(super) struct LaunchPlan {
    /// The argument words, with their initial values.
    pub initial_words: Vec<Word>,
    pub launches: Vec<Launch>,
    /// The kernel may read below `read_end`, and write from there up to `write_end`. The test bench
    /// stores the writes below `checked_end`.
    pub read_end: u32,
    pub checked_end: u32,
    pub write_end: u32,
}

pub(super) struct Launch {
    pub description: &'static str,
    pub arguments: Vec<Word>,
    pub checks: Vec<Check>,
}

/// A 32-bit word of a register or of memory.
pub(super) struct Word {
    pub name: String,
    pub offset: u32,
    pub value: u32,
}

pub(super) enum Check {
    Status(Word),
    Result(Word),
    Bitmap { offset: u32 },
    Indices { offset: u32 },
}

/// The offsets of a column's buffers in the image.
struct ColumnBuffers {
    values: u32,
    offsets: u32,
    value_byte_count: u32,
}

impl LaunchPlan {
    /// Appends the inputs in `vectors` to `image`, and plans one launch per result format.
    pub fn for_filter(
        manifest: &Manifest,
        host_map: &HostMap,
        vectors: &TestVectors,
        image: &mut MemoryImage,
    ) -> Self {
        let columns = Vec::from_iter(vectors.columns.iter().enumerate().map(|(index, rows)| {
            let values = image.byte_count;
            let row_offsets = image.append_rows(index, rows);
            let offsets = image.append_words(format!("Column {index}: offsets"), &row_offsets);
            ColumnBuffers { values, offsets, value_byte_count: row_offsets[rows.len()] }
        }));
        let program = append_program(vectors, image);
        let row_count = vectors.expected.len() as u32;
        let match_count = vectors.expected.iter().filter(|row| row.contains(&true)).count() as u32;
        let bitmap_word_count = 2 * row_count.div_ceil(64) * vectors.expected[0].len() as u32;

        let mut plan = Self::new(host_map, image.byte_count.next_multiple_of(REGION_ALIGNMENT));
        for (is_bitmap, capacity) in [(true, bitmap_word_count), (false, row_count)] {
            let status = plan.allocate_words(host_map.status_words.len() as u32);
            let offset = plan.allocate_words(capacity);
            let arguments = list_words(host_map, |_, role| {
                Some(match role {
                    Role::LastRow => row_count.into(),
                    Role::Offsets(index) => to_address(columns[index].offsets),
                    Role::Values(index) => to_address(columns[index].values),
                    Role::LastOffset(index) => columns[index].value_byte_count.into(),
                    Role::Result => to_address(offset),
                    Role::ResultCapacity => capacity.into(),
                    Role::Options => u64::from(is_bitmap) << Flag::Bitmap.bit(),
                    Role::Status => to_address(status),
                    Role::Token => TOKEN.into(),
                    Role::Program => to_address(program?),
                    Role::ProgramNameLow => 1,
                    _ => return None,
                })
            });
            let (description, result_check) = match is_bitmap {
                true => ("Filter the rows into a bitmap.", Check::Bitmap { offset }),
                false => ("Filter the rows into a selection vector.", Check::Indices { offset }),
            };
            let mut checks = list_completion_checks(manifest, status);
            checks.extend([
                result_check,
                create_status_check(status, StatusWord::MatchCount, match_count),
            ]);
            plan.launches.push(Launch { description, arguments, checks });
        }
        plan
    }

    /// Appends a page with the rows in `vectors` to `image`, and plans one launch.
    pub fn for_pages(
        manifest: &Manifest,
        kernel: &PageKernel,
        host_map: &HostMap,
        vectors: &TestVectors,
        image: &mut MemoryImage,
    ) -> Self {
        let TestPage { bytes, descriptor, result_words } = TestPage::new(kernel, vectors);
        let pages = image.byte_count;
        image.append_bytes("A Snappy page".into(), bytes);
        let descriptors = image.append_words("The descriptor".into(), &descriptor);
        let program = append_program(vectors, image);

        let mut plan = Self::new(host_map, image.byte_count.next_multiple_of(REGION_ALIGNMENT));
        let capacity = result_words.len() as u32;
        let status = plan.allocate_words(host_map.status_words.len() as u32);
        let result = plan.allocate_words(capacity);
        let arguments = list_words(host_map, |_, role| {
            Some(match role {
                Role::Descriptors => to_address(descriptors),
                Role::Pages => to_address(pages),
                Role::PageCount | Role::ProgramNameLow => 1,
                Role::Result => to_address(result),
                Role::ResultCapacity => capacity.into(),
                Role::Status => to_address(status),
                Role::Token => TOKEN.into(),
                Role::Program => to_address(program?),
                _ => return None,
            })
        });
        let mut checks = list_completion_checks(manifest, status);
        checks.push(create_status_check(status, StatusWord::MatchCount, capacity / 2));
        checks.extend((0..).zip(result_words).map(|(index, value): (u32, _)| {
            Check::Result(Word { name: index.to_string(), offset: result + 4 * index, value })
        }));
        plan.launches.push(Launch { description: "Match the page.", arguments, checks });
        plan
    }

    /// Plans one launch on buffers of zeros, which are valid for every type: numbers are 0, lists
    /// are empty, and dictionary keys select the first value.
    pub fn for_custom(manifest: &Manifest, host_map: &HostMap) -> Self {
        let mut plan = Self::new(host_map, CUSTOM_REGION_BYTES);
        let status = plan.allocate_words(host_map.status_words.len() as u32);
        plan.write_end += CUSTOM_REGION_BYTES;
        let is_input = |node_index, kind| {
            manifest.registers.iter().any(|register| register.role == Role::Input(node_index, kind))
        };
        let arguments = list_words(host_map, |_, role| {
            Some(match role {
                Role::LastIndex(_) => CUSTOM_ROW_COUNT,
                Role::DictionarySize(_) => 1,
                Role::Input(..) => to_address(0),
                Role::Output(..) => to_address(plan.checked_end),
                Role::Size(index, kind @ BufferKind::Validity) if is_input(index, kind) => 0,
                Role::Status => to_address(status),
                Role::Token => TOKEN.into(),
                _ => return None,
            })
        });
        plan.launches.push(Launch {
            description: "Run the kernel on zeros. Its own registers have their initial values.",
            arguments,
            checks: list_completion_checks(manifest, status),
        });
        plan
    }

    fn new(host_map: &HostMap, read_end: u32) -> Self {
        Self {
            initial_words: list_words(host_map, |register, _| Some(register.initial.into())),
            launches: Vec::new(),
            read_end,
            checked_end: read_end,
            write_end: read_end,
        }
    }

    /// Returns the offset of a new output buffer whose contents the test bench stores.
    fn allocate_words(&mut self, word_count: u32) -> u32 {
        let offset = self.checked_end;
        self.checked_end += (4 * word_count).next_multiple_of(REGION_ALIGNMENT);
        self.write_end = self.checked_end;
        offset
    }
}

/// Appends the program of a loadable kernel to `image`, and returns its offset.
fn append_program(vectors: &TestVectors, image: &mut MemoryImage) -> Option<u32> {
    (!vectors.program.is_empty())
        .then(|| image.append_words("The program".into(), &vectors.program))
}

fn to_address(offset: u32) -> u64 {
    BASE_ADDRESS + u64::from(offset)
}

/// Returns the words of each argument for which `get_value` returns a value.
fn list_words(
    host_map: &HostMap,
    get_value: impl Fn(&HostRegister, Role) -> Option<u64>,
) -> Vec<Word> {
    let mut words = Vec::new();
    for register in &host_map.registers {
        let Some(value) = register.role.and_then(|role| get_value(register, role)) else {
            continue;
        };
        words.extend((0..register.bits / 32).map(|index| Word {
            name: format!("{}{}", register.name, if index == 0 { "" } else { " (high word)" }),
            offset: register.offset + 4 * index,
            value: (value >> (32 * index)) as u32,
        }));
    }
    words
}

fn list_completion_checks(manifest: &Manifest, status_offset: u32) -> Vec<Check> {
    let hash = u64::from_str_radix(&manifest.design_hash, 16).expect("the hash is hexadecimal");
    let words = [
        (StatusWord::Token, TOKEN),
        (StatusWord::HashLow, hash as u32),
        (StatusWord::HashHigh, (hash >> 32) as u32),
        (StatusWord::Faults, 0),
    ];
    words.map(|(word, value)| create_status_check(status_offset, word, value)).into()
}

fn create_status_check(status_offset: u32, word: StatusWord, value: u32) -> Check {
    Check::Status(Word { name: word.to_string(), offset: status_offset + 4 * word as u32, value })
}
