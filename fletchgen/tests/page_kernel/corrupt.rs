//! Corrupt pages between valid pages.

use fastrand::Rng;
use fletchgen::Backend;
use fletchgen_runtime::kernel::PageCodec::{Lz4Raw, Snappy, Uncompressed};
use fletchgen_runtime::kernel::{PageFault, PageLevels};
use fletchgen_test_support::select_test_size;

use crate::fixture::{CODECS, TestPage, assert_results, encode_plain, launch_pages, open_matcher};
use crate::lanes::generate_token_page;
use crate::support::fixture::{SIMULATORS, create_stall_options};

fn list_corrupt_pages() -> Vec<(TestPage, PageFault)> {
    let from_block = |codec, block: &[u8], size| TestPage::from_block(codec, block.to_vec(), size);
    let from_data = |data: &[u8]| TestPage::from_data(Snappy, data);
    let modify_page = |data: &[u8], modify: fn(&mut TestPage)| {
        let mut page = from_data(data);
        modify(&mut page);
        page
    };
    let values = encode_plain(&["abc"; 40]);
    vec![
        (modify_page(&values, |page| page.descriptor.checksum = Some(1)), PageFault::BadChecksum),
        (from_block(Snappy, &[4, 3 << 2, 0, 0, 0], 4), PageFault::BadToken),
        (from_block(Snappy, &[4, 63 << 2, 3, 0, 0, 0x10, 0, 0, 0, 0], 4), PageFault::BadToken),
        (from_block(Lz4Raw, &[0x50, 1, 0, 0, 0], 5), PageFault::BadToken),
        (from_block(Uncompressed, &[0; 3], 4), PageFault::BadToken),
        (from_block(Snappy, &[8, 3 << 2, 0, 0, 0, 0, 1, 5], 8), PageFault::BadOffset),
        (from_block(Snappy, &[8, 3 << 2, 0, 0, 0, 0, 1, 0], 8), PageFault::BadOffset),
        (from_block(Lz4Raw, &[0x40, 0, 0, 0, 0, 5, 0, 0], 8), PageFault::BadOffset),
        (from_block(Snappy, &[8, 3 << 2, 0, 0, 0, 0, 15, 4, 0, 1, 0], 8), PageFault::FarOffset),
        (from_block(Snappy, &[5, 3 << 2, 0, 0, 0, 0], 4), PageFault::WrongSize),
        (from_block(Snappy, &[8, 3 << 2, 0, 0, 0, 0], 8), PageFault::WrongSize),
        (from_block(Lz4Raw, &[0x4F, 0, 0, 0, 0, 4, 0, 255, 255, 9, 0], 8), PageFault::WrongSize),
        (from_block(Uncompressed, &[0; 8], 4), PageFault::WrongSize),
        (from_block(Uncompressed, &[0; 8], 0), PageFault::WrongSize),
        (from_data(&[3, 0, 0, 0, b'a', b'b']), PageFault::BadLength),
        (from_data(&[1, 0, 0, 0x10, b'a']), PageFault::BadLength),
        (from_data(&[1, 0, 0, 0, b'a', 0, 0]), PageFault::BadLength),
        (
            modify_page(&[], |page| page.descriptor.levels = PageLevels::Prefixed),
            PageFault::BadLength,
        ),
        (
            modify_page(&values, |page| page.descriptor.max_value_count = 39),
            PageFault::TooManyValues,
        ),
        (
            modify_page(&encode_plain(&[[0; 65]]), |page| {
                (page.descriptor.levels, page.descriptor.max_value_count) =
                    (PageLevels::Prefixed, 0);
            }),
            PageFault::LongLevels,
        ),
        (from_data(&encode_plain(&[[0xC3], [0xA9]])), PageFault::BadUtf8),
    ]
}

#[test]
fn each_corruption_sets_its_fault_and_affects_no_other_page() {
    let rng = &mut Rng::with_seed(1);
    let (mut pages, faults): (Vec<_>, Vec<_>) = list_corrupt_pages().into_iter().unzip();
    pages.extend((0..4).map(|_| TestPage::generate(rng, 2)));
    for backend in &SIMULATORS {
        let matcher = open_matcher(backend, create_stall_options(1));
        let results = launch_pages(rng, &matcher, &pages).unwrap();
        for (index, (page, result)) in pages.iter().zip(results).enumerate() {
            match faults.get(index) {
                Some(fault) => assert_eq!(result.faults, [*fault], "page {index}: {page:?}"),
                None => assert_eq!(Some(result), page.decode_on_host()),
            }
        }
        assert_results(rng, &matcher, &pages[faults.len()..]);
    }
}

/// Asserts that exactly the pages that the reference rejects have faults.
fn assert_same_verdicts(seed: u64, pages: &[TestPage]) {
    let matcher = open_matcher(&Backend::Sim, create_stall_options(seed));
    let results = launch_pages(&mut Rng::with_seed(seed), &matcher, pages).unwrap();
    let rejected_count = results.iter().filter(|result| !result.faults.is_empty()).count();
    assert!((pages.len() / 10..pages.len() * 9 / 10).contains(&rejected_count), "{rejected_count}");
    for (page, result) in pages.iter().zip(results) {
        let faults = result.faults.clone();
        let accepted = faults.is_empty().then_some(result);
        assert!(accepted == page.decode_on_host(), "seed {seed}, faults {faults:?}: {page:?}");
    }
}

#[test]
fn mutated_pages_are_rejected_exactly_if_the_reference_rejects_them() {
    for seed in 0..select_test_size(2, 100) {
        let rng = &mut Rng::with_seed(seed);
        let pages = Vec::from_iter((0..400).map(|index| {
            let mut page = match rng.bool() {
                true => TestPage::generate(rng, 20),
                false => generate_token_page(rng, CODECS[index % 2], index),
            };
            if rng.u8(..8) == 0 {
                page = page.with_checksum();
            }
            let (size, length) = (&mut page.descriptor.uncompressed_bytes, page.bytes.len());
            match rng.u8(..8) {
                0 => page.bytes.truncate(rng.usize(..=length)),
                1 => page.bytes.push(rng.u8(..)),
                2 => *size = size.saturating_add_signed(rng.isize(-20..20)),
                3..7 if length > 0 => page.bytes[rng.usize(..length)] ^= 1 << rng.u8(..8),
                _ => {}
            }
            page
        }));
        assert_same_verdicts(seed, &pages);
    }
}

#[test]
fn utf8_validation_agrees_with_the_standard_library_at_every_alignment() {
    const LEADS: [u8; 12] =
        [0x80, 0xC1, 0xC2, 0xDF, 0xE0, 0xE1, 0xED, 0xF0, 0xF3, 0xF4, 0xF5, 0xFF];
    const CONTINUATIONS: [u8; 7] = [0x80, 0x8F, 0x90, 0x9F, 0xA0, 0xBF, 0x7F];
    let rng = &mut Rng::with_seed(1);
    let pages = Vec::from_iter((0..select_test_size(800, 20_000) as usize).map(|index| {
        let lead = LEADS[rng.usize(..LEADS.len())];
        let length = lead.leading_ones().min(4) as usize;
        let length = if rng.u8(..4) == 0 { rng.usize(1..=4) } else { length };
        let mut value = [vec![b'a'; index % 16], vec![lead]].concat();
        value.extend((1..length).map(|_| CONTINUATIONS[rng.usize(..CONTINUATIONS.len())]));
        value.extend((rng.u8(..4) == 0).then_some(b'c'));
        // The length of the second value is a continuation byte, which must not complete the first.
        let values = [value, vec![b'b'; 0xA0]];
        TestPage::from_data(Uncompressed, &encode_plain(&values[..rng.usize(1..=2)]))
    }));
    assert_same_verdicts(1, &pages);
}
