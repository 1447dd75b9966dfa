//! The Snappy decoder, against the `snap` crate.

use fastrand::Rng;
use fletchgen_scan::snappy::{HISTORY_BYTES, decompress};
use fletchgen_test_support::random::choose_element;
use fletchgen_test_support::select_test_size;

/// Returns a valid stream with every kind of token, including those that no compressor emits.
fn generate_stream(rng: &mut Rng) -> Vec<u8> {
    let (mut tokens, mut length) = (Vec::new(), 0);
    let max_offset = *choose_element(rng, &[20, 2000, HISTORY_BYTES - 1, 4 * HISTORY_BYTES]);
    let (literal_fraction, min_length) =
        (*choose_element(rng, &[0.01, 0.2, 0.6]), HISTORY_BYTES + rng.usize(..90_000));
    while length < min_length {
        let (offset, mut token_length) =
            (rng.usize(1..=max_offset.min(length).max(1)), rng.usize(1..=64));
        if length == 0 || rng.f64() < literal_fraction {
            token_length = if rng.u8(..200) == 0 { rng.usize(1..3000) } else { token_length };
            let operand_bytes = rng.usize(2..=4);
            if token_length <= 60 && rng.u8(..50) > 0 {
                tokens.push((token_length as u8 - 1) << 2);
            } else {
                tokens.push((59 + operand_bytes as u8) << 2);
                tokens.extend(&(token_length - 1).to_le_bytes()[..operand_bytes]);
            }
            tokens.extend((0..token_length).map(|_| rng.u8(..)));
        } else if offset < 2048 && (4..12).contains(&token_length) {
            tokens.extend([(offset >> 8 << 5 | (token_length - 4) << 2 | 1) as u8, offset as u8]);
        } else {
            let is_wide = offset >= HISTORY_BYTES || rng.u8(..50) == 0;
            tokens.push((token_length as u8 - 1) << 2 | if is_wide { 3 } else { 2 });
            tokens.extend(&offset.to_le_bytes()[..if is_wide { 4 } else { 2 }]);
        }
        length += token_length;
    }
    [&[length as u8 | 0x80, (length >> 7) as u8 | 0x80, (length >> 14) as u8], &tokens[..]].concat()
}

#[test]
fn valid_and_corrupt_streams_decode_as_in_snap() {
    for seed in 0..select_test_size(50, 5000) {
        let mut rng = Rng::with_seed(seed);
        let mut stream = generate_stream(&mut rng);
        let expected = snap::raw::Decoder::new().decompress_vec(&stream).unwrap();
        assert!(
            decompress(b"levels", &stream).unwrap() == [b"levels", &expected[..]].concat(),
            "seed {seed}"
        );

        for _ in 0..4 {
            let offset = *choose_element(
                &mut rng.fork(),
                &[rng.usize(..40), rng.usize(..stream.len()), stream.len() - 1],
            );
            match rng.u8(..4) {
                0 => stream.push(rng.u8(..)),
                1 => stream.truncate(stream.len() - rng.usize(1..4)),
                _ => stream[offset] = rng.u8(..),
            }
            let expected = snap::raw::Decoder::new().decompress_vec(&stream).ok();
            assert!(decompress(&[], &stream).ok().as_deref() == expected.as_deref(), "seed {seed}");
        }
    }
}
