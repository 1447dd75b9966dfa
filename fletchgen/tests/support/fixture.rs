//! A generated kernel in a temporary directory, and assertions on its results.

use std::ops::Range;

use arrow_array::ArrayRef;
use fastrand::Rng;
use fletchgen::{Backend, BackendOptions, Design, LoadableDesign, Settings};
use fletchgen_runtime::kernel::Manifest;
use fletchgen_runtime::{Filter, Format, Pattern, Query, Subject};
use fletchgen_sim::{Engine, Options, Simulator};
use fletchgen_test_support::columns::Layout;
use fletchgen_test_support::{Case, random};
use tempfile::TempDir;

pub const SIMULATORS: [Backend; 2] = [Backend::Sim, Backend::Ghdl];

/// Matches the empty row and is anchored at both ends, so that a wrong row boundary changes the
/// result.
pub const REGEX: &str = "^(a[^;]*é)?$";

pub struct KernelFixture<D = Design> {
    pub design: D,
    /// The query with which [`Self::open_filter`] opens the kernel.
    pub query: Query,
    pub directory: TempDir,
}

impl KernelFixture {
    pub fn new(query: Query, settings: Settings) -> Self {
        let (design, directory) = (Design::new(query, settings).unwrap(), TempDir::new().unwrap());
        design.render().write(directory.path()).unwrap();
        Self { query: design.query().clone(), design, directory }
    }

    /// Generates a kernel for `regex` with the default settings.
    pub fn from_regex(regex: &str) -> Self {
        Self::new(Query::any_of([Pattern::regex(regex)], Subject::Text), Settings::default())
    }

    /// Generates a kernel with one output per case. All `cases` must have the same subject.
    pub fn from_cases(cases: &[Case], settings: Settings) -> Self {
        Self::new(
            Query::each_of(cases.iter().map(|case| case.pattern.clone()), cases[0].subject),
            settings,
        )
    }
}

impl KernelFixture<LoadableDesign> {
    /// Generates a loadable kernel with `bank_count` banks, and sets the query to `regex`.
    pub fn new_loadable(regex: &str, bank_count: u32, settings: Settings) -> Self {
        let (design, directory) =
            (LoadableDesign::new(bank_count, settings).unwrap(), TempDir::new().unwrap());
        design.render().write(directory.path()).unwrap();
        Self { query: Query::any_of([Pattern::regex(regex)], Subject::Text), design, directory }
    }

    pub fn with_default_banks(regex: &str) -> Self {
        Self::new_loadable(regex, LoadableDesign::DEFAULT_BANK_COUNT, Settings::default())
    }
}

impl<D> KernelFixture<D> {
    pub fn read_manifest(&self) -> Manifest {
        Manifest::read(self.directory.path()).unwrap()
    }

    pub fn open_simulator(&self, options: &Options) -> fletchgen_runtime::Result<Simulator> {
        Simulator::open(Engine::Verilator, self.directory.path(), &self.read_manifest(), options)
    }

    pub fn open_filter(&self, backend: &Backend, simulation: Options) -> Filter {
        let (backend, kernel) = (backend.clone(), Some(self.directory.path().to_owned()));
        let options = BackendOptions { backend, kernel, simulation, ..BackendOptions::default() };
        fletchgen::open(self.query.clone(), &options).unwrap_or_else(|error| panic!("{error}"))
    }

    /// Checks the output of each of `cases` in a single pass. All cases must have the same rows.
    pub fn check_cases_on_shared_rows(&self, backend: &Backend, seed: u64, cases: &[Case]) {
        let (rng, Case { subject, rows, .. }) = (&mut Rng::with_seed(seed), &cases[0]);
        let column = Layout::ALL[seed as usize % 2].build_array_without_nulls(rng, *subject, rows);
        let masks = self.open_filter(backend, create_stall_options(seed)).masks(&column).unwrap();
        for (case, mask) in cases.iter().zip(masks) {
            case.assert_results(&mask.values().iter().collect::<Vec<_>>());
        }
    }

    /// Filters the concatenated rows of `cases` under random stalls, and checks each output on the
    /// rows of its own case.
    pub fn check_cases(&self, backend: &Backend, seed: u64, cases: &[Case]) {
        let rng = &mut Rng::with_seed(seed);
        let rows = Vec::from_iter(cases.iter().flat_map(|case| case.rows.clone()));
        let column = random::choose_element(rng, &Layout::ALL[..2]).build_array_without_nulls(
            rng,
            cases[0].subject,
            &rows,
        );
        let masks = self.open_filter(backend, create_stall_options(seed)).masks(&column).unwrap();
        let mut first_row = 0;
        for (case, mask) in cases.iter().zip(masks) {
            case.assert_results(
                &mask.values().slice(first_row, case.rows.len()).iter().collect::<Vec<_>>(),
            );
            first_row += case.rows.len();
        }
    }
}

/// Returns simulator options with random stalls on every channel and a random buffer misalignment.
pub fn create_stall_options(seed: u64) -> Options {
    create_stall_options_with_latency(seed, 1..120)
}

/// Like [`create_stall_options`], with a memory latency drawn from `latency_cycles`.
pub fn create_stall_options_with_latency(seed: u64, latency_cycles: Range<u32>) -> Options {
    let mut rng = Rng::with_seed(seed);
    Options {
        stall_seed: Some(seed),
        misalignment: rng.u8(..64),
        latency: rng.u32(latency_cycles),
        ..Options::default()
    }
}

/// An input column for a kernel with one output, and the expected result for each row.
pub struct SampleColumn {
    pub column: ArrayRef,
    pub expected: Vec<Option<bool>>,
}

impl SampleColumn {
    /// Generates `row_count` rows: matches and near misses of `regex`, nulls, runs of empty rows,
    /// and rows longer than 4 KiB.
    pub fn new(
        rng: &mut Rng,
        regex: &str,
        subject: Subject,
        layout: Layout,
        row_count: usize,
    ) -> Self {
        let mut rows = random::generate_rows(rng, regex, subject, row_count);
        for _ in 0..row_count.div_ceil(200) {
            let run_start = rng.usize(..row_count);
            rows[run_start..row_count.min(run_start + rng.usize(..70))].fill(Vec::new());
            let padding = "long ".repeat(rng.usize(820..1000));
            let long_row = &mut rows[rng.usize(..row_count)];
            *long_row = if rng.bool() {
                [padding.as_bytes(), long_row].concat()
            } else {
                [long_row, padding.as_bytes()].concat()
            };
        }
        let case = Case::from_regex_crate(regex, subject, rows);
        let null_threshold = *random::choose_element(rng, &[0, 20, 128]);
        let validity: Vec<_> = (0..row_count).map(|_| rng.u8(..) >= null_threshold).collect();
        let rows: Vec<_> = case
            .rows
            .iter()
            .zip(&validity)
            .map(|(row, &is_valid)| is_valid.then_some(row.as_slice()))
            .collect();
        let expected = case
            .expected
            .iter()
            .zip(validity)
            .map(|(&is_match, is_valid)| is_valid.then_some(is_match));
        Self { column: layout.build_array(rng, subject, &rows), expected: expected.collect() }
    }

    /// Asserts that `filter` selects the expected rows. `variant_index` modulo 4 chooses the
    /// selection format (bit 0) and whether the selection is inverted (bit 1).
    #[track_caller]
    pub fn assert_selection(&self, filter: &Filter, variant_index: usize) {
        let (format, selected_value) =
            ([Format::Indices, Format::Bitmap][variant_index % 2], variant_index % 4 < 2);
        let selection = if selected_value {
            filter.select(&self.column, format)
        } else {
            filter.select_inverted(&self.column, format)
        };
        let selection = selection.unwrap_or_else(|error| panic!("{error}"));
        let expected: Vec<_> = (0..)
            .zip(&self.expected)
            .filter(|(_, result)| **result == Some(selected_value))
            .map(|(row, _)| row)
            .collect();
        assert_eq!((selection.format(), selection.row_count()), (format, self.expected.len()));
        assert_eq!(
            selection.indices(),
            expected,
            "{} in format {format:?}, selecting rows whose result is {selected_value}",
            self.column.data_type()
        );
    }
}
