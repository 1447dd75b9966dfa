//! Parses the arbitrary-precision integers that users write as register values.

use fletchgen_runtime::custom::BigInt;

/// Parses a decimal integer, a hexadecimal one with the prefix `0x`, or a binary one with `0b`.
/// Underscores are ignored. Returns `None` if `text` is invalid.
pub fn parse_integer(text: &str) -> Option<BigInt> {
    let text = text.trim().to_ascii_lowercase();
    let (digits, radix) = match text.split_at_checked(2) {
        Some(("0x", digits)) => (digits, 16),
        Some(("0b", digits)) => (digits, 2),
        _ => (text.as_str(), 10),
    };
    BigInt::parse_bytes(digits.as_bytes(), radix)
}
