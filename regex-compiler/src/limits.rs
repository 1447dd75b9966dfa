//! Size limits for patterns. Each limit is checked before the work that it bounds.

/// Maximum length of one pattern, in bytes.
pub const MAX_PATTERN_BYTES: usize = 256 * 1024;

/// Maximum nesting depth of groups, classes and repetitions.
pub const MAX_NESTING_DEPTH: u32 = 250;

/// Maximum number of Unicode classes, such as `\w` or `\p{L}`, in one pattern. Each requires a
/// table of several kilobytes.
pub const MAX_UNICODE_CLASSES: usize = 10_000;

/// Maximum number of steps to parse one pattern. Steps count merged ranges, case-folded characters
/// and subexpressions moved out of groups.
pub const MAX_PARSE_STEPS: usize = 30_000_000;

/// Maximum count of a repetition.
pub const MAX_REPEAT_COUNT: u32 = 1_000_000;

/// Maximum number of automaton states, after counted groups are unrolled.
pub const MAX_STATES: u64 = 250_000;

/// Maximum number of transitions in one loop, such as `(ab|c+d)*`, after the counted repetitions
/// inside it are unrolled.
pub const MAX_LOOP_TRANSITIONS: usize = 20_000;

/// Maximum number of steps to compute the transitions of all loops in a program.
pub const MAX_LOOP_STEPS: usize = 1_000_000;

/// Maximum number of streams in a program, before unused streams are removed.
pub const MAX_STREAMS: usize = 400_000;

/// Maximum number of UTF-8 byte sequences into which Unicode word boundaries are expanded where raw
/// bytes follow them.
pub const MAX_BYTE_SEQUENCES: usize = 200_000;
