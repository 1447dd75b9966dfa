//! The reference interpreter, which evaluates one bit at a time. Every back end must produce the
//! same results.

use super::{Loop, Op, Program, Tap};

impl Program {
    /// Returns, for each output, whether each of `rows` matches.
    pub fn interpret(&self, rows: &[impl AsRef<[u8]>]) -> Vec<Vec<bool>> {
        let iter_rows = || rows.iter().map(AsRef::as_ref);
        let mut interpreter = Interpreter {
            bytes: iter_rows().flatten().copied().collect(),
            row_starts: iter_rows()
                .flat_map(|row| (0..row.len()).map(|position| position == 0))
                .collect(),
            streams: Vec::new(),
        };
        for stream in &self.streams {
            let bits = interpreter.evaluate_op(&stream.op);
            interpreter.streams.push(bits);
        }
        let results = self.outputs.iter().map(|output| {
            let mut row_end = 0;
            let results = iter_rows().map(|row| {
                row_end += row.len();
                if row.is_empty() {
                    output.empty_row
                } else {
                    interpreter.get_bit(output.matched, row_end - 1)
                }
            });
            results.collect()
        });
        results.collect()
    }
}

struct Interpreter {
    bytes: Vec<u8>,
    row_starts: Vec<bool>,
    /// The bits of each stream. The states of a loop are concatenated in its stream.
    streams: Vec<Vec<bool>>,
}

impl Interpreter {
    fn get_bit(&self, tap: Tap, position: usize) -> bool {
        position
            .checked_sub(tap.delay as usize)
            .is_some_and(|position| self.streams[tap.stream][position])
            != tap.inverted
    }

    fn evaluate_op(&self, op: &Op) -> Vec<bool> {
        let length = self.bytes.len();
        let positions = 0..length;
        match *op {
            Op::Ones => vec![true; length],
            Op::RowStart => self.row_starts.clone(),
            Op::Bytes(set) => self.bytes.iter().map(|&byte| set.contains(byte)).collect(),
            Op::Chars { ref set, width, well_formed } => {
                let decode_char = |position: usize| {
                    str::from_utf8(&self.bytes[position + 1 - width as usize..=position])
                };
                let is_member = |text: &str| text.chars().all(|c| set.contains(c));
                positions
                    .map(|position| {
                        self.get_bit(well_formed, position)
                            && decode_char(position).is_ok_and(is_member)
                    })
                    .collect()
            }
            Op::And(ref taps) => positions
                .map(|position| taps.iter().all(|&tap| self.get_bit(tap, position)))
                .collect(),
            Op::Or(ref taps) => positions
                .map(|position| taps.iter().any(|&tap| self.get_bit(tap, position)))
                .collect(),
            Op::Run { enter, stay, stride } => {
                let mut bits = vec![false; length];
                for position in positions {
                    let carry = position
                        .checked_sub(stride as usize)
                        .is_some_and(|previous| bits[previous]);
                    bits[position] =
                        self.get_bit(enter, position) || (self.get_bit(stay, position) && carry);
                }
                bits
            }
            Op::BoundedRun { enter, stay, tick, limit } => {
                let mut remaining_ticks = None;
                let bits = positions.map(|position| {
                    remaining_ticks =
                        match (self.get_bit(enter, position), self.get_bit(stay, position)) {
                            (true, _) => Some(limit),
                            (false, true) => remaining_ticks.and_then(|remaining_ticks| {
                                remaining_ticks.checked_sub(self.get_bit(tick, position).into())
                            }),
                            (false, false) => None,
                        };
                    remaining_ticks.is_some()
                });
                bits.collect()
            }
            Op::Loop(Loop { ref enter, ref transitions }) => {
                let mut bits: Vec<_> = enter
                    .iter()
                    .flat_map(|&tap| (0..length).map(move |position| self.get_bit(tap, position)))
                    .collect();
                for position in 1..length {
                    for transition in transitions {
                        bits[transition.to * length + position] |= bits
                            [transition.from * length + position - 1]
                            && self.get_bit(transition.condition, position);
                    }
                }
                bits
            }
            Op::LoopState { loop_stream, state } => {
                self.streams[loop_stream][state * length..][..length].to_vec()
            }
        }
    }
}
