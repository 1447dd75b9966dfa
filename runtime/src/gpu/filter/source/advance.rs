//! Generates the OpenCL C function `advance_streams`, which computes the next word of every stream.

use std::fmt::Write;

use fletchgen_regex::Program;
use fletchgen_regex::program::{Loop, Op, StreamId, Tap};

use super::classes::ByteClassLogic;
use super::history::History;

pub(super) struct AdvanceFunction<'a> {
    /// The concatenated bitmaps of the large character classes.
    class_tables: &'a mut Vec<u64>,
    byte_classes: ByteClassLogic,
    pub history: History,
    /// The declarations of the countdown fields of bounded runs.
    counter_fields: String,
    statements: String,
}

impl<'a> AdvanceFunction<'a> {
    pub fn new(program: &Program, class_tables: &'a mut Vec<u64>) -> Self {
        let (byte_classes, history, counter_fields, statements) = Default::default();
        let mut function = Self { class_tables, byte_classes, history, counter_fields, statements };
        for (id, stream) in program.streams.iter().enumerate() {
            if let Some(expression) = function.render_stream(id, &stream.op) {
                function.emit_statement(format!("const uint stream{id} = {expression};"));
            }
        }
        for (index, output) in program.outputs.iter().enumerate() {
            let expression = function.render_tap(output.matched);
            function.emit_statement(format!("match_masks[{index}] = {expression};"));
        }
        function
    }

    /// Returns the definitions of `history_registers`, `history_rings` and `advance_streams`.
    pub fn render_source(&self) -> String {
        let [register_fields, ring_fields, updates] = self.history.render_source();
        let Self { counter_fields, statements, .. } = self;
        let class_terms = &self.byte_classes.statements;
        format!(
            "typedef struct {{\n  uint word_count;\n{register_fields}{counter_fields}}} \
             history_registers;\n\n\
             typedef struct {{\n  uint placeholder;\n{ring_fields}}} history_rings;\n\n\
             INLINE void advance_streams(history_registers *history, history_rings *rings, \
             const uint *bit_planes, uint row_starts, local const uchar *text, \
             global const uint *class_tables, uint *match_masks) {{\n\
             {class_terms}{statements}{updates}  history->word_count++;\n}}\n"
        )
    }

    fn emit_statement(&mut self, statement: String) {
        let _ = writeln!(self.statements, "  {statement}");
    }

    fn render_tap(&mut self, Tap { stream, delay, inverted }: Tap) -> String {
        let name = format!("stream{stream}");
        let word = self.history.render_delayed_stream(&name, &name, delay);
        format!("{}{word}", if inverted { "~" } else { "" })
    }

    fn join_taps(&mut self, taps: &[Tap], separator: &str) -> String {
        Vec::from_iter(taps.iter().map(|&tap| self.render_tap(tap))).join(separator)
    }

    fn render_run(&mut self, name: &str, enter: &str, stay: Tap) -> String {
        let (stay, previous_word) = (self.render_tap(stay), self.history.render_word(name, 1));
        format!("compute_run({enter}, {stay}, {previous_word})")
    }

    /// Returns the expression for a stream. Returns `None` for a loop, which has no value of its
    /// own and only defines its state variables.
    fn render_stream(&mut self, id: StreamId, op: &Op) -> Option<String> {
        let name = format!("stream{id}");
        Some(match *op {
            Op::Ones => "~0u".into(),
            Op::RowStart => "row_starts".into(),
            Op::Bytes(set) => self.byte_classes.render_expression(set),
            Op::Chars { ref set, width, well_formed: char_ends } => {
                let (table, char_ends) = (set.to_bitmap(), self.render_tap(char_ends));
                let (offset, word_count) = (2 * self.class_tables.len(), 2 * table.len());
                self.class_tables.extend(table);
                let table_arguments = format!("class_tables + {offset}, {word_count}");
                format!("match_char_class({char_ends}, {width}, text, {table_arguments})")
            }
            Op::And(ref taps) => self.join_taps(taps, " & "),
            Op::Or(ref taps) => self.join_taps(taps, " | "),
            Op::Run { enter, stay, stride: 1 } => {
                let enter = self.render_tap(enter);
                self.render_run(&name, &enter, stay)
            }
            Op::Run { enter, stay, stride } => {
                let operands = self.join_taps(&[enter, stay], ", ");
                let carry_in = self.history.render_delayed_stream(&name, "0u", stride);
                format!("compute_strided_run({operands}, {carry_in}, {stride})")
            }
            // The marker that entered last dominates the others, for both `stay` and `limit`, so
            // the two conditions can be computed independently.
            Op::BoundedRun { enter, stay, tick, limit } => {
                let (enter, tick) = (self.render_tap(enter), self.render_tap(tick));
                let unbounded = format!("unbounded{id}");
                let run = self.render_run(&unbounded, &enter, stay);
                self.emit_statement(format!("const uint {unbounded} = {run};"));
                let _ = writeln!(self.counter_fields, "  uint countdown{id};");
                let countdown = format!("&history->countdown{id}");
                format!("{unbounded} & compute_tick_window({enter}, {tick}, {limit}, {countdown})")
            }
            Op::Loop(ref automaton) => {
                self.emit_loop(id, automaton);
                return None;
            }
            Op::LoopState { loop_stream: loop_id, state } => format_state_name(loop_id, state),
        })
    }

    /// Emits a fixed-point iteration, which applies all transitions until none adds a marker. Each
    /// iteration advances every marker by at least one byte.
    fn emit_loop(&mut self, id: StreamId, Loop { enter, transitions }: &Loop) {
        let get_state_name = |state_index| format_state_name(id, state_index);
        // For each state: the expression for its incoming markers, and its self-loop condition.
        let mut state_inputs = Vec::from_iter(
            (0..enter.len()).map(|state_index| (get_state_name(state_index), Tap::ZEROS)),
        );
        for transition in transitions {
            let (markers, stay) = &mut state_inputs[transition.to];
            if transition.from == transition.to {
                *stay = transition.condition;
            } else {
                let source = get_state_name(transition.from);
                let delayed = self.history.render_delayed_stream(&source, &source, 1);
                let _ =
                    write!(markers, " | ({delayed} & {})", self.render_tap(transition.condition));
            }
        }
        for (state_index, &enter) in enter.iter().enumerate() {
            let enter = self.render_tap(enter);
            self.emit_statement(format!("uint {} = {enter};", get_state_name(state_index)));
        }
        self.emit_statement("for (uint new_markers = 1; new_markers != 0;) {".into());
        self.emit_statement("  new_markers = 0;".into());
        for (state_index, (markers, stay)) in state_inputs.into_iter().enumerate() {
            let name = get_state_name(state_index);
            let run = self.render_run(&name, &markers, stay);
            self.emit_statement(format!("  new_markers |= update_loop_state(&{name}, {run});"));
        }
        self.emit_statement("}".into());
    }
}

fn format_state_name(loop_id: StreamId, state_index: usize) -> String {
    format!("loop{loop_id}_state{state_index}")
}
