//! Monitors the streams of a custom kernel: detects a hang, checks the protocol, and applies
//! backpressure.

mod diagnosis;
pub(crate) mod probes;
mod stream;

use std::collections::HashSet;

use fastrand::Rng;
use fletchgen_runtime::kernel::{Direction, KernelStream, ListLength, StreamKind};
use fletchgen_runtime::{Diagnostic, Error, Result};

use self::diagnosis::Snapshot;
use self::probes::Sample;
use self::stream::{StreamState, Violation};
use crate::pins::ProbeWords;
use crate::{Engine, Options};

/// Backpressure is suspended after this many idle cycles, so that it is not diagnosed as a hang.
const MAX_BACKPRESSURE_CYCLES: u64 = 32;
/// The lower bound of the idle limit. It exceeds the pipeline depth of the readers and writers.
const MIN_IDLE_LIMIT: u64 = 100;
/// The first cycle after `start` in which the top level samples `done`.
const FIRST_DONE_CYCLE: u64 = 5;

pub(crate) struct Monitor {
    streams: Vec<KernelStream>,
    /// The names of the kernel's external inputs.
    external_inputs: Vec<String>,
    /// The number of idle cycles after which a launch fails.
    idle_limit: u64,
    backpressure: Option<Backpressure>,
    /// The warnings that have been logged, by stream index. Each is logged only once.
    reported_violations: HashSet<(usize, Violation)>,
    /// `None` until the kernel receives `start`.
    launch: Option<LaunchState>,
}

#[derive(Default)]
struct LaunchState {
    states: Vec<StreamState>,
    /// The number of cycles since `start`.
    cycle: u64,
    /// The number of consecutive cycles without progress on a stream or an outstanding burst.
    idle_cycle_count: u64,
    /// The probe that has the kernel's `done` as ready.
    control: Sample,
    is_done: bool,
    /// Whether the kernel set `done` before [`FIRST_DONE_CYCLE`].
    was_done_early: bool,
}

impl Monitor {
    pub fn new(
        streams: Vec<KernelStream>,
        external_inputs: Vec<String>,
        engine: Engine,
        options: &Options,
    ) -> Self {
        let idle_limit = match options.max_idle_cycles {
            None => engine.default_max_idle_cycles(),
            Some(0) => u64::MAX,
            Some(cycle_count) => cycle_count.max(MIN_IDLE_LIMIT),
        };
        let backpressure = options.stall_seed.map(|seed| Backpressure::new(seed, streams.len()));
        let reported_violations = HashSet::new();
        Self {
            streams,
            external_inputs,
            idle_limit,
            backpressure,
            reported_violations,
            launch: None,
        }
    }

    pub fn count_probe_words(&self) -> ProbeWords {
        probes::count_words(self.streams.len())
    }

    /// Discards the state of the current launch.
    pub fn reset(&mut self) {
        self.launch = None;
    }

    /// Sets the bit of `stall_words` for each output stream that must not be ready in this cycle.
    pub fn drive_stalls(&mut self, stall_words: &mut [u32]) {
        stall_words.fill(0);
        if let Some(backpressure) = &mut self.backpressure
            && self
                .launch
                .as_ref()
                .is_none_or(|launch| launch.idle_cycle_count < MAX_BACKPRESSURE_CYCLES)
        {
            backpressure.sample_stalls(stall_words);
        }
    }

    /// Processes the probes of one cycle. Fails if the kernel loses data under backpressure.
    pub fn observe_cycle(&mut self, probe_words: &[u32], is_bus_idle: bool) -> Result<()> {
        let (control, probes) = probe_words.as_chunks().0.split_last().expect("there is a probe");
        let control = Sample::decode(control);
        if control.valid {
            let states = vec![StreamState::default(); self.streams.len()];
            self.launch = Some(LaunchState { states, ..LaunchState::default() });
        }
        let Some(launch) = &mut self.launch else { return Ok(()) };
        let mut violations = Vec::new();
        for (index, (stream, probe)) in self.streams.iter().zip(probes).enumerate() {
            let record_violation = |violation, cycle| violations.push((index, violation, cycle));
            launch.states[index].observe_cycle(
                stream,
                Sample::decode(probe),
                launch.cycle,
                record_violation,
            );
            launch.add_expected_items(&self.streams, index);
        }
        launch.control = control;
        launch.is_done |= control.ready && launch.cycle >= FIRST_DONE_CYCLE;
        launch.was_done_early |= control.ready && launch.cycle < FIRST_DONE_CYCLE;
        launch.cycle += 1;
        let is_idle = is_bus_idle && !launch.has_progress(&self.streams);
        launch.idle_cycle_count = if is_idle { launch.idle_cycle_count + 1 } else { 0 };
        violations.into_iter().try_for_each(|violation| self.report_violation(violation))
    }

    /// Fails with a diagnosis if the kernel has been idle for the configured number of cycles.
    pub fn check_progress(&self) -> Result<()> {
        match self.create_snapshot() {
            Some(snapshot) if snapshot.launch.idle_cycle_count >= self.idle_limit => {
                let message =
                    format!("timed out after {} cycles without progress", self.idle_limit);
                let help = "if the kernel computes for longer between transfers, increase \
                            --sim-idle-cycles, or set it to 0 for no limit";
                let diagnostic = Diagnostic::new(message).with_source(snapshot.diagnose_hang());
                Err(Error::Device(diagnostic.with_help(help)))
            }
            _ => Ok(()),
        }
    }

    /// Adds the state of the streams to `error`, which is the expiry of a launch's timeout.
    pub fn explain_timeout(&self, error: Error) -> Error {
        let (Error::Device(_), Some(snapshot)) = (&error, self.create_snapshot()) else {
            return error;
        };
        let diagnostic =
            Diagnostic::new(error.to_string()).with_source(snapshot.diagnose_timeout());
        Error::Device(diagnostic.with_help("if the kernel needs more time, increase --timeout"))
    }

    /// Reports the transfers that a completed launch lost, and the write commands that it left
    /// unused.
    pub fn finish_launch(&mut self) -> Result<()> {
        let snapshot = self.create_snapshot().filter(|snapshot| snapshot.launch.is_done);
        let Some(snapshot) = snapshot else { return Ok(()) };
        for name in snapshot.list_unused_outputs() {
            log::warn!("the kernel issued a write command, but sent no transfer on {name}");
        }
        let losses = snapshot.list_losses();
        self.reset();
        losses.into_iter().try_for_each(|loss| self.report_violation(loss))
    }

    fn create_snapshot(&self) -> Option<Snapshot<'_>> {
        let Self { streams, external_inputs, launch, .. } = self;
        Some(Snapshot { streams, external_inputs, launch: launch.as_ref()? })
    }

    /// The readers and writers tolerate every violation, so a violation is a warning. A loss of
    /// data under backpressure is an error, because the user has requested that test.
    fn report_violation(
        &mut self,
        (index, violation, cycle): (usize, Violation, u64),
    ) -> Result<()> {
        let describe_violation = || violation.describe(&self.streams[index], cycle);
        if violation.loses_data() && self.backpressure.is_some() {
            let message = format!("stream protocol violation: {}", describe_violation());
            let help = "keep valid and the payload constant until a cycle in which ready is set";
            return Err(Error::Device(Diagnostic::new(message).with_help(help)));
        }
        if self.reported_violations.insert((index, violation)) {
            log::warn!("stream protocol violation: {}", describe_violation());
        }
        Ok(())
    }
}

impl LaunchState {
    /// If the stream at `index` has the items of output lists, adds the lengths of this cycle.
    fn add_expected_items(&mut self, streams: &[KernelStream], index: usize) {
        if let StreamKind::Items { list_stream_index, length } = &streams[index].kind
            && let lists = &self.states[*list_stream_index]
            && streams[index].mode == Direction::Write
            && lists.sample.is_transfer()
        {
            self.states[index].expected_element_count += match length {
                ListLength::Port(_) => self.states[index].sample.length_sum.into(),
                ListLength::Fixed(size) => {
                    lists.count_elements(&streams[*list_stream_index]) * u64::from(*size)
                }
            };
        }
    }

    fn has_progress(&self, streams: &[KernelStream]) -> bool {
        let iter_streams = || streams.iter().zip(&self.states);
        // After `done`, the top level has its own timeout for outputs that are not valid.
        let is_offering = |(stream, state): (&KernelStream, &StreamState)| {
            stream.is_data() && stream.is_kernel_output() && state.sample.valid
        };
        if self.is_done && !iter_streams().any(is_offering) {
            return true;
        }
        // A kernel that forwards an input's valid but never sets its ready repeats one transfer.
        let has_unread_input = iter_streams().any(|(stream, state)| {
            let is_input = stream.is_data() && !stream.is_kernel_output();
            is_input && state.sample.is_blocked() && state.transfer_count == 0
        });
        iter_streams().any(|(stream, state)| {
            let is_repeated = is_offering((stream, state)) && !state.sample.is_payload_changed;
            state.sample.is_transfer()
                && state.has_content(stream)
                && !(has_unread_input && is_repeated)
        })
    }
}

/// Generates random stalls. Each stream alternates between periods of different stall rates. No
/// rate is zero, so that a stream with few transfers is also tested.
struct Backpressure {
    rng: Rng,
    /// The stall probability of each stream, in units of 1/256.
    probabilities: Vec<u8>,
}

impl Backpressure {
    fn new(seed: u64, stream_count: usize) -> Self {
        Self { rng: Rng::with_seed(seed).fork(), probabilities: vec![160; stream_count] }
    }

    fn sample_stalls(&mut self, stall_words: &mut [u32]) {
        for (index, probability) in self.probabilities.iter_mut().enumerate() {
            if self.rng.u8(..) == 0 {
                *probability = [64, 128, 160, 208][self.rng.usize(..4)];
            }
            stall_words[index / 32] |= u32::from(self.rng.u8(..) < *probability) << (index % 32);
        }
    }
}
