//! Allocates storage for the previous words of each stream, up to the stream's maximum delay.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::MAX_WORK_ITEM_BYTES;

/// A stream word has one bit per input byte.
const BYTES_PER_WORD: u32 = u32::BITS;
/// Words up to this age are stored in a shift register. Older words require a ring buffer in
/// memory.
const MAX_REGISTER_AGE: u32 = 4;

/// The storage of each stream, by the stream's variable name.
#[derive(Default)]
pub(super) struct History(BTreeMap<String, Storage>);

#[derive(Clone, Copy, Default)]
struct Storage {
    register_count: u32,
    ring_word_count: u32,
}

impl History {
    /// Returns an expression for the stream `name` delayed by `delay_bytes`. `current_word` is the
    /// expression for the stream's current word.
    pub fn render_delayed_stream(
        &mut self,
        name: &str,
        current_word: &str,
        delay_bytes: u32,
    ) -> String {
        // A delay of `MAX_WORK_ITEM_BYTES` or more refers to bytes before the start of the row,
        // which never affect a result.
        if delay_bytes >= MAX_WORK_ITEM_BYTES {
            return "0u".into();
        }
        let mut render_word =
            |age| if age == 0 { current_word.to_owned() } else { self.render_word(name, age) };
        match (delay_bytes / BYTES_PER_WORD, delay_bytes % BYTES_PER_WORD) {
            (age, 0) => render_word(age),
            (age, shift) => {
                format!("delay_stream({}, {}, {shift})", render_word(age), render_word(age + 1))
            }
        }
    }

    /// Returns an expression for the word of the stream `name` that is `age` words before the
    /// current word, and reserves its storage.
    pub fn render_word(&mut self, name: &str, age: u32) -> String {
        let storage = self.0.entry(name.into()).or_default();
        if age <= MAX_REGISTER_AGE {
            storage.register_count = storage.register_count.max(age);
            return format!("history->{name}_{age}");
        }
        storage.ring_word_count = storage.ring_word_count.max(age.next_power_of_two());
        format!("RING_WORD({name}, {age})")
    }

    /// Returns the bytes of private memory that the ring buffers require per work-item.
    pub fn count_ring_bytes(&self) -> usize {
        self.0.values().map(|storage| storage.ring_word_count as usize * size_of::<u32>()).sum()
    }

    /// Returns the fields of `history_registers`, the fields of `history_rings`, and the statements
    /// that update both after each word. The structs are separate because a compiler does not
    /// allocate a struct that contains an array in registers.
    pub fn render_source(&self) -> [String; 3] {
        let [mut register_fields, mut ring_fields, mut updates]: [String; 3] = Default::default();
        for (name, &Storage { register_count, ring_word_count }) in &self.0 {
            for age in (1..=register_count).rev() {
                let newer = if age == 1 { name } else { &format!("history->{name}_{}", age - 1) };
                let _ = writeln!(register_fields, "  uint {name}_{age};");
                let _ = writeln!(updates, "  history->{name}_{age} = {newer};");
            }
            if ring_word_count > 0 {
                let _ = writeln!(ring_fields, "  uint {name}[{ring_word_count}];");
                let _ = writeln!(updates, "  RING_WORD({name}, 0) = {name};");
            }
        }
        [register_fields, ring_fields, updates]
    }
}
