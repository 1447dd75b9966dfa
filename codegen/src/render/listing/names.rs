//! Assigns the identifiers of a matcher's signals.

use std::collections::{HashMap, HashSet};

use fletchgen_regex::expr::ByteSet;
use fletchgen_regex::program::{Op, StreamOrigin};

use crate::labels::Labels;
use crate::matcher::{Matcher, Nibble};

/// Returns `high` or `low`, and the matching values as hexadecimal digits.
pub(super) fn format_nibble(Nibble { is_high, values }: Nibble) -> (&'static str, String) {
    let digits = (0..16).filter(|value| values >> value & 1 == 1).map(|value| format!("{value:X}"));
    (if is_high { "high" } else { "low" }, digits.collect())
}

fn create_nibble_name(set: ByteSet) -> String {
    let (half, digits) = format_nibble(Nibble::from_byte_set(set));
    format!("{half}_{}", digits.to_lowercase())
}

/// Returns a unique identifier per stream. The last stream of each origin is that origin's result.
pub(super) fn assign_stream_names(matcher: &Matcher, labels: &Labels<'_>) -> Vec<String> {
    let streams = &matcher.gates.streams;
    let result_ids: HashMap<_, _> =
        streams.iter().enumerate().map(|(id, stream)| (&stream.origin, id)).collect();
    let mut allocator = NameAllocator::default();
    let names = streams.iter().enumerate().map(|(id, stream)| {
        let (stem, is_result) =
            (labels.create_stem(&stream.origin), result_ids[&stream.origin] == id);
        let name = match (&stream.op, &stream.origin) {
            (&Op::Bytes(set), _) => create_nibble_name(set),
            (Op::Loop(_), _) => "loop_states".to_owned(),
            (Op::And(taps), StreamOrigin::Class(_))
                if taps
                    .iter()
                    .any(|tap| streams[tap.stream].origin == StreamOrigin::Text("within row")) =>
            {
                format!("is_{stem}_within_row")
            }
            (Op::Or(taps), StreamOrigin::Text("nibbles"))
                if let Op::Bytes(set) = streams[taps[1].stream].op =>
            {
                format!(
                    "start_or_{}{}",
                    if taps[1].inverted { "not_" } else { "" },
                    create_nibble_name(set)
                )
            }
            (_, StreamOrigin::Class(_) | StreamOrigin::Text(_)) => format!("is_{stem}"),
            (_, StreamOrigin::Output(_)) if is_result => format!("matches_{stem}"),
            _ if is_result => format!("after_{stem}"),
            _ => format!("partial_{stem}"),
        };
        allocator.allocate(&name)
    });
    names.collect()
}

/// Allocates names that collide neither with each other nor with the names derived from them.
#[derive(Default)]
struct NameAllocator {
    used_names: HashSet<String>,
    attempt_counts: HashMap<String, usize>,
}

impl NameAllocator {
    fn allocate(&mut self, preferred_name: &str) -> String {
        let (_, last_word) = preferred_name.rsplit_once('_').unwrap_or_default();
        let has_reserved_suffix = ["stage", "tail", "run", "table"]
            .contains(&last_word.trim_end_matches(|character: char| character.is_ascii_digit()));
        let attempt_count = self.attempt_counts.entry(preferred_name.to_owned()).or_default();
        loop {
            *attempt_count += 1;
            let name = if *attempt_count == 1 && !has_reserved_suffix {
                preferred_name.to_owned()
            } else {
                format!("{preferred_name}_{attempt_count}")
            };
            if self.used_names.insert(name.clone()) {
                return name;
            }
        }
    }
}
