//! Rewrites the Verilog that GHDL's synthesis prints, so that it can be part of a larger design.
//! GHDL prints one declaration, statement or port connection per line.

use std::collections::HashSet;

/// The keywords that GHDL prints at the start of a line, and that VHDL permits as identifiers.
const STATEMENT_KEYWORDS: &str =
    "always assign default endcase endmodule initial input localparam module output reg wire";

/// The other keywords of SystemVerilog-2017 that VHDL-2008 permits as identifiers.
const OTHER_KEYWORDS: &str = "accept_on always_comb always_ff always_latch automatic before bind \
    bins binsof bit break buf bufif0 bufif1 byte casex casez cell chandle checker class clocking \
    cmos config const constraint continue covergroup coverpoint cross deassign defparam design \
    disable dist do edge endchecker endclass endclocking endconfig endfunction endgenerate \
    endgroup endinterface endpackage endprimitive endprogram endproperty endsequence endspecify \
    endtable endtask enum event eventually expect export extends extern final first_match foreach \
    forever fork forkjoin genvar global highz0 highz1 iff ifnone ignore_bins illegal_bins \
    implements implies import incdir include inside instance int integer interconnect interface \
    intersect join join_any join_none large let liblist local logic longint macromodule mailbox \
    matches medium modport negedge nettype nexttime nmos noshowcancelled notif0 notif1 packed pmos \
    posedge primitive priority program pull0 pull1 pulldown pullup pulsestyle_ondetect \
    pulsestyle_onevent rand randc randcase randsequence rcmos real realtime ref reject_on repeat \
    rnmos rpmos rtran rtranif0 rtranif1 s_always s_eventually s_nexttime s_until s_until_with \
    scalared semaphore shortint shortreal showcancelled signed small soft solve specify specparam \
    static string strong0 strong1 struct super supply0 supply1 sync_accept_on sync_reject_on table \
    tagged task this throughout time timeprecision timeunit tran tranif0 tranif1 tri tri0 tri1 \
    triand trior trireg typedef union unique unique0 unsigned until_with untyped uwire var \
    vectored virtual void wait_order wand weak weak0 weak1 wildcard within wor";

/// Verilator orders whole vectors, so it reports a loop wherever one bit of a vector depends on
/// another. The warning concerns only simulation speed.
const PROLOGUE: &str = "/* verilator lint_save */\n/* verilator lint_off UNOPTFLAT */\n\n";
const EPILOGUE: &str = "/* verilator lint_restore */\n";

/// Returns `netlist`, whose last module is the entity `top`, with these changes:
///
/// - Every other module's name starts with `top`, so that it collides with no other kernel's.
/// - Identifiers that are keywords of Verilog or SystemVerilog are escaped.
/// - Signals with an initial value are continuous assignments.
/// - No unknown value arises in simulation from a register without a reset, a constant or an
///   undriven output.
/// - Comments, which name temporary files, are removed.
pub(crate) fn rewrite_netlist(netlist: &str, top: &str) -> String {
    let lines = Vec::from_iter(netlist.lines().filter(|line| !is_location_comment(line)));
    let module_names = Vec::from_iter(lines.iter().filter_map(|line| line.strip_prefix("module ")));
    let rewriter = WordRewriter {
        top,
        top_module: module_names.last().copied().unwrap_or_default(),
        module_names: module_names.into_iter().collect(),
        keywords: STATEMENT_KEYWORDS.split(' ').chain(OTHER_KEYWORDS.split(' ')).collect(),
    };
    let mut verilog = String::from(PROLOGUE);
    for module in lines.split_inclusive(|line| *line == "endmodule") {
        let mut module = convert_initialized_signals(module);
        let end_index = module.len() - 1;
        let initial_block = render_initial_block(&module);
        module.splice(end_index..end_index, initial_block);
        for line in module {
            let code = line.split("//").next().unwrap_or_default().trim_end();
            verilog += &rewriter.rewrite_words(code);
            verilog.push('\n');
        }
    }
    verilog + EPILOGUE
}

fn is_location_comment(line: &str) -> bool {
    line.trim_start().starts_with("/*")
}

/// GHDL assigns a signal that has an initial value in an `always @*` block and an `initial` block.
/// These race at time 0, and the first never runs if its source is constant. The register that
/// drives the signal has its own `initial` block, so a continuous assignment is equivalent.
fn convert_initialized_signals(mut lines: &[&str]) -> Vec<String> {
    let (mut converted, mut signal_names) = (Vec::new(), HashSet::new());
    while !lines.is_empty() {
        if let ["  always @*", assignment, "  initial", _, rest @ ..] = lines
            && assignment.ends_with("// (isignal)")
        {
            signal_names.extend(assignment.split_whitespace().next());
            converted.push(format!("  assign {}", assignment.trim_start()));
            lines = rest;
        } else {
            converted.push(lines[0].to_owned());
            lines = &lines[1..];
        }
    }
    for line in &mut converted {
        if parse_register(line).is_some_and(|(name, _)| signal_names.contains(name)) {
            *line = line.replacen("reg", "wire", 1);
        }
    }
    converted
}

/// Returns the name that `line` declares as a `reg` and, for a memory, its highest index.
fn parse_register(line: &str) -> Option<(&str, Option<&str>)> {
    let declarator = line.strip_prefix("  reg ")?.split(';').next()?.split_whitespace().last()?;
    Some(match declarator.split_once('[') {
        Some((name, range)) => (name, range.split(':').next()),
        None => (declarator, None),
    })
}

/// Returns the lines that clear, in simulation only, each register and memory of `module` that has
/// no initial value. An `if` in VHDL treats an unknown condition as false, but the multiplexer that
/// it becomes propagates the unknown value, which then reaches the ports.
fn render_initial_block(module: &[String]) -> Vec<String> {
    const INDEX: &str = "word__index";
    let find_targets = |operator: &str| {
        let targets = module.iter().filter_map(|line| {
            let (target, rest) = line.trim_start().split_once(' ')?;
            rest.starts_with(operator).then(|| target.split('[').next())?
        });
        HashSet::<&str>::from_iter(targets)
    };
    let (clocked_names, initialized_names) = (find_targets("<= "), find_targets("= "));
    let registers = module.iter().filter_map(|line| parse_register(line));
    let registers = Vec::from_iter(
        registers
            .filter(|(name, _)| clocked_names.contains(name) && !initialized_names.contains(name)),
    );
    if registers.is_empty() {
        return Vec::new();
    }
    let mut lines = vec!["`ifndef SYNTHESIS".to_owned()];
    if registers.iter().any(|(_, last_index)| last_index.is_some()) {
        lines.push(format!("  integer {INDEX};"));
    }
    lines.extend(registers.iter().map(|(name, last_index)| match last_index {
        None => format!("  initial {name} = 0;"),
        Some(last_index) => format!(
            "  initial for ({INDEX} = 0; {INDEX} <= {last_index}; {INDEX} = {INDEX} + 1) \
             {name}[{INDEX}] = 0;"
        ),
    }));
    lines.push("`endif".into());
    lines
}

struct WordRewriter<'a> {
    top: &'a str,
    /// The name that GHDL printed for `top`, whose case may differ.
    top_module: &'a str,
    module_names: HashSet<&'a str>,
    keywords: HashSet<&'a str>,
}

impl WordRewriter<'_> {
    fn rewrite_words(&self, line: &str) -> String {
        let is_separator =
            |character: char| !character.is_ascii_alphanumeric() && !"_$'".contains(character);
        let mut rewritten = String::with_capacity(line.len());
        let mut offset = 0;
        for token in line.split_inclusive(is_separator) {
            let word = token.trim_end_matches(is_separator);
            let (before, after) = (&line[..offset], &line[offset + word.len()..]);
            offset += token.len();
            let is_module_name = before == "module " || (before == "  " && after.ends_with(" ("));
            if is_module_name && self.module_names.contains(word) {
                let name = self.qualify_module(word);
                rewritten +=
                    &if self.keywords.contains(&*name) { escape_identifier(&name) } else { name };
            } else if self.keywords.contains(word) && !is_keyword_position(before, after) {
                rewritten += &escape_identifier(word);
            } else if word.contains("'b") {
                // GHDL prints `Z` for an undriven port, and `z` for a disabled tri-state driver.
                rewritten += &word.replace(['X', 'Z'], "0");
            } else {
                rewritten += word;
            }
            rewritten += &token[word.len()..];
        }
        rewritten
    }

    /// A VHDL identifier has no double underscore, so a qualified name is unique in the netlist.
    fn qualify_module(&self, name: &str) -> String {
        match name.strip_prefix(self.top_module) {
            Some(suffix) if suffix.is_empty() || suffix.starts_with('_') => {
                format!("{}{suffix}", self.top)
            }
            _ => format!("{}__{name}", self.top),
        }
    }
}

/// Returns whether a word between `before` and `after` is a keyword, and not an identifier.
fn is_keyword_position(before: &str, after: &str) -> bool {
    let is_first_word = before.trim_start_matches([' ', '(']).is_empty();
    let is_assignment_target = [" = ", " <= ", "["].iter().any(|start| after.starts_with(start));
    let is_edge = before.starts_with("  always @(")
        && (before.ends_with("@(") || before.ends_with(" or "))
        && after.starts_with(' ');
    (is_first_word && !is_assignment_target) || is_edge
}

fn escape_identifier(identifier: &str) -> String {
    format!("\\{identifier} ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn modules_keywords_signals_and_unknown_values_are_rewritten() {
        let netlist = "\
module stage
  (input  clk,
   input  [7:0] input,
   output [7:0] byte);
  reg [7:0] reg;
  reg [7:0] n1_q;
  reg [7:0] table[3:0] ; // memory
  assign byte = reg; //(module output)
  /* 03_stage.vhd:9:10  */
  always @*
    reg = n1_q; // (isignal)
  initial
    reg = 8'b00000000;
  always @(posedge clk)
    table[0] <= $unsigned(input) ^ 8'b1XXXZZZ1;
endmodule
module k
  (input  stage);
  stage stage (
    .input(stage));
endmodule
";
        let expected = "\
module K__stage
  (input  clk,
   input  [7:0] \\input ,
   output [7:0] \\byte );
  wire [7:0] \\reg ;
  reg [7:0] n1_q;
  reg [7:0] \\table [3:0] ;
  assign \\byte  = \\reg ;
  assign \\reg  = n1_q;
  always @(posedge clk)
    \\table [0] <= $unsigned(\\input ) ^ 8'b10000001;
`ifndef SYNTHESIS
  integer word__index;
  initial for (word__index = 0; word__index <= 3; word__index = word__index + 1) \\table [word__index] = 0;
`endif
endmodule
module K
  (input  stage);
  K__stage stage (
    .\\input (stage));
endmodule
";
        assert_eq!(rewrite_netlist(netlist, "K"), [PROLOGUE, expected, EPILOGUE].concat());
    }
}
