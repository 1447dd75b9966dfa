//! Valid pages through the driver, against `snap`, `lz4_flex` and `regex`.

use arrow_buffer::Buffer;
use fastrand::Rng;
use fletchgen::{Backend, ParquetDesign, Settings};
use fletchgen_runtime::kernel::{DevicePage, PageCodec, PageLevels};
use fletchgen_runtime::{Pattern, Query, Subject};
use fletchgen_sim::{InjectedFault, Options};
use fletchgen_test_support::select_test_size;

use crate::fixture::{
    CODECS, TestPage, assert_results, create_kernel, encode_plain, generate_values, launch_pages,
    open_matcher, write_kernel,
};
use crate::support::assert_error_contains;
use crate::support::fixture::create_stall_options;
use crate::tokens::generate_block;

/// Returns a random token stream that consists of levels, so that the kernel returns every byte.
pub fn generate_token_page(rng: &mut Rng, codec: PageCodec, level_bytes: usize) -> TestPage {
    let size = size_of::<u32>() + level_bytes;
    let block = generate_block(rng, codec, &(level_bytes as u32).to_le_bytes(), size);
    let mut page = TestPage::from_block(codec, block, size);
    page.descriptor.levels = PageLevels::Prefixed;
    page
}

fn check_random_pages(backend: &Backend, seed: u64, page_count: usize, max_bytes: usize) {
    let rng = &mut Rng::with_seed(seed);
    let mut pages = Vec::new();
    for index in 0..page_count {
        let level_bytes = rng.usize(..if index % 2 == 0 { max_bytes } else { 70 });
        pages.push(generate_token_page(rng, CODECS[index % 3], level_bytes).with_checksum());
        pages.push(TestPage::generate(rng, level_bytes / 20).with_checksum());
    }
    assert_results(rng, &open_matcher(backend, create_stall_options(seed)), &pages);
}

#[test]
fn random_pages_match_the_reference_in_verilator() {
    for seed in 0..select_test_size(3, 100) {
        check_random_pages(&Backend::Sim, seed, 48, 6000);
    }
}

#[test]
fn random_pages_match_the_reference_in_ghdl() {
    for seed in 0..select_test_size(1, 5) {
        check_random_pages(&Backend::Ghdl, seed, 6, select_test_size(800, 6000) as usize);
    }
}

#[test]
fn copies_reach_the_entire_history_after_it_wraps() {
    let rng = &mut Rng::with_seed(1);
    let pages = [CODECS[0], CODECS[1]].map(|codec| generate_token_page(rng, codec, 140_000));
    assert_results(rng, &open_matcher(&Backend::Sim, Options::default()), &pages);
}

#[test]
fn pages_without_values_and_empty_launches_complete() {
    let (rng, matcher) = (&mut Rng::with_seed(1), open_matcher(&Backend::Sim, Options::default()));
    let mut pages = Vec::from(CODECS.map(|codec| TestPage::from_data(codec, &[]).with_checksum()));
    pages.push(TestPage::from_block(PageCodec::Snappy, Vec::new(), 0));
    pages.extend(CODECS.map(|codec| TestPage::from_data(codec, &encode_plain(&[""; 700]))));
    assert_results(rng, &matcher, &pages);
    assert_results(rng, &matcher, &[]);
}

/// The rates on real text are in `docs/parquet-kernel.md`. These inputs detect a lost cycle in the
/// loops that determine them.
#[test]
fn lane_executes_a_copy_and_a_literal_per_cycle() {
    const TOKEN_COUNT: usize = 4000;
    // Each stream has a value of 1,000 bytes, and then repeats one token pair.
    let cases: [(&[u8], usize, usize); 3] = [
        (&[4 << 2 | 2, 200, 0, 2 << 2, b'x', b'y', b'z'], 8, 1),
        (&[7 << 2 | 1, 200], 11, 1),
        (&[63 << 2 | 2, 200, 0], 64, 4),
    ];
    for (tokens, byte_count, cycle_count) in cases {
        let length = 1000 + TOKEN_COUNT * byte_count;
        let size = length + 4;
        let mut block = vec![size as u8 | 0x80, (size >> 7) as u8 | 0x80, (size >> 14) as u8];
        block.extend([61 << 2, 0xEB, 0x03].into_iter().chain((length as u32).to_le_bytes()));
        block.extend([vec![b'b'; 1000], tokens.repeat(TOKEN_COUNT)].concat());
        let filter = create_kernel().open_filter(&Backend::Sim, Options::default());
        let page = TestPage::from_block(PageCodec::Snappy, block, size);
        assert_results(&mut Rng::with_seed(1), &filter.get_page_matcher().unwrap(), &[page]);
        let measured = filter.device_usage().unwrap().cycle_count.unwrap() as usize;
        let limit = TOKEN_COUNT * cycle_count + 900;
        assert!(measured <= limit, "{tokens:?} took {measured} cycles, more than {limit}");
    }
}

#[test]
fn launch_after_a_bus_error_or_a_stop_is_correct() {
    let rng = &mut Rng::with_seed(1);
    let pages = Vec::from_iter((0..8).map(|_| TestPage::generate(rng, 200)));
    let faults = [
        (InjectedFault::ReadError(60), "error response to a read"),
        (InjectedFault::WriteError(0), "error response to a write"),
        (InjectedFault::Stop(600), "stopped"),
        (InjectedFault::Reset(700), "reset"),
    ];
    let injected_faults = faults.iter().flat_map(|&(fault, _)| [Some(fault), None]).collect();
    let matcher = open_matcher(&Backend::Sim, Options { injected_faults, ..Options::default() });
    for (_, message) in faults {
        assert_error_contains(launch_pages(rng, &matcher, &pages).unwrap_err(), message);
        assert_results(rng, &matcher, &pages);
    }
}

#[test]
fn driver_rejects_pages_outside_the_buffer_or_the_device_memory() {
    let options = Options { memory_bytes: 50_000, ..Options::default() };
    let matcher = open_matcher(&Backend::Sim, options);
    let page = TestPage::from_block(PageCodec::Uncompressed, Vec::new(), 60_000).descriptor;
    let match_page =
        |page| matcher.match_pages(0, &Buffer::from(vec![0_u8; 60_000]), &[page]).unwrap_err();
    let outside_page = DevicePage { bytes: 1..60_001, ..page.clone() };
    assert_error_contains(match_page(outside_page), "page 0 is outside the buffer");
    let huge_page = DevicePage { uncompressed_bytes: 1 << 28, ..page.clone() };
    assert_error_contains(match_page(huge_page), "size of 2^28");
    assert_error_contains(match_page(page), "the device has 50000");
}

#[test]
#[ignore = "slow: make test-long"]
fn other_bus_widths_and_loadable_matchers_match_the_reference() {
    let create_settings = |bus_width| Settings { bus_width, ..Settings::default() };
    let designs = [
        ParquetDesign::new(crate::fixture::create_query(), Some(5), create_settings(512)),
        ParquetDesign::new_loadable(4, Some(1), create_settings(64)),
        ParquetDesign::new_loadable(1, Some(2), create_settings(256)),
    ];
    for (seed, design) in (0..).zip(designs) {
        let rng = &mut Rng::with_seed(seed);
        let pages = Vec::from_iter((0..100).map(|_| TestPage::generate(rng, 300).with_checksum()));
        let kernel = write_kernel(design.unwrap());
        let filter = kernel.open_filter(&Backend::Sim, create_stall_options(seed));
        let results = launch_pages(rng, &filter.get_page_matcher().unwrap(), &pages).unwrap();
        for (page, mut result) in pages.iter().zip(results) {
            let expected = page.decode_on_host().unwrap();
            if std::mem::take(&mut result.needs_recheck) {
                let groups = result.matches.iter().zip(&expected.matches);
                result.matches = groups.map(|(candidates, matches)| candidates & matches).collect();
            }
            assert!(result == expected, "design {seed}: {:?}", page.descriptor);
        }
    }
}

#[test]
fn value_with_17_groups_fills_a_result_word() {
    let patterns = (0..17).map(|count| Pattern::regex(format!("(?-u)^[^;]{{{count}}}")));
    let query = Query::each_of(patterns, Subject::Binary);
    let settings = Settings { bus_width: 64, ..Settings::default() };
    let mut kernel = write_kernel(ParquetDesign::new(query.clone(), Some(1), settings).unwrap());
    kernel.query = query;
    let filter = kernel.open_filter(&Backend::Ghdl, create_stall_options(1));

    let rng = &mut Rng::with_seed(1);
    let values = generate_values(rng, 40);
    let page = TestPage::from_data(PageCodec::Snappy, &encode_plain(&values));
    let results = launch_pages(rng, &filter.get_page_matcher().unwrap(), &[page]).unwrap();
    assert_eq!(results[0].matches.len(), 17);
    for (count, matches) in results[0].matches.iter().enumerate() {
        let expected = values.iter().map(|value| value.find(';').unwrap_or(value.len()) >= count);
        assert!(matches.iter().eq(expected), "group {count}");
    }
}
