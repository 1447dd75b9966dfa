module launch_control_proof #(parameter lane_count = 2, fault_count = 2, status_words = 3) (
  input clk, reset, start, reads_idle, in_valid, in_last, write_unlock, out_ready,
  input [63:0] result_address, status_address,
  input [31:0] result_capacity,
  // GHDL packs word 0 in the most significant bits.
  input [32*status_words-1:0] status,
  input [fault_count-1:0] fault,
  input [32*lane_count-1:0] in_data,
  input [$clog2(lane_count + 1)-1:0] in_count
);
  wire finished, datapath_reset, datapath_start, in_ready, write_command_valid, out_valid, out_last;
  wire [fault_count-1:0] latched_faults;
  wire [63:0] write_command_address;
  wire [31:0] write_command_first, write_command_last;
  wire [32*lane_count-1:0] out_data;
  wire [$clog2(lane_count + 1)-1:0] out_count;
  launch_control block (.*);
  power_up power_up (.*);

  // The phases of a launch at the writer's interface: a command, a stream and an unlock, for the results and
  // then for the status.
  localparam idle = 0, started = 1, in_results = 2, after_results = 3, results_written = 4, reads_drained = 5,
    in_status = 6, after_status = 7, status_written = 8;
  reg [3:0] phase = idle;
  reg [$clog2(status_words + 1)-1:0] word_index = 0;
  reg [fault_count-1:0] expected_faults = 0;
  reg start_pending = 0;

  wire in_transfer = in_valid && in_ready;
  wire out_transfer = out_valid && out_ready;

  always @(posedge clk) begin
    case (phase)
      idle: if (start) phase <= started;
      started, reads_drained: if (write_command_valid) phase <= phase + 1;
      in_results, in_status: if (out_transfer && out_last) phase <= phase + 1;
      after_results, after_status: if (write_unlock) phase <= phase + 1;
      results_written: if (reads_idle) phase <= reads_drained;
      status_written: if (finished) phase <= idle;
    endcase
    word_index <= phase == in_status ? word_index + out_transfer : 0;
    start_pending <= start || (start_pending && !datapath_start);
    if (phase != idle && phase < reads_drained) expected_faults <= expected_faults | fault;
    if (start) expected_faults <= 0;
    if (reset) {phase, expected_faults, start_pending} <= 0;
  end

  // The proofs of control_registers and buffer_writer establish these assumptions.
  always @* begin
    assume (!start || phase == idle);
    assume (!out_ready || phase == in_results || phase == in_status);
    assume (!write_unlock || phase == after_results || phase == after_status);
  end

  wire [127:0] command = {write_command_address, write_command_first, write_command_last};
  wire [31:0] status_capacity = status_words;

  always @* if (!reset) begin
    if (write_command_valid) begin
      status_after_results_and_reads: assert (phase == started || phase == reads_drained);
      command_matches_buffer: assert (command ==
        (phase == started ? {result_address, 32'd0, result_capacity} : {status_address, 32'd0, status_capacity}));
    end
    results_forwarded_unchanged: assert (!in_transfer ||
      (out_transfer && phase == in_results && {out_data, out_count, out_last} == {in_data, in_count, in_last}));
    results_truncated_only_on_fault: assert (!(out_transfer && phase == in_results && !in_transfer) ||
      (expected_faults != 0 && out_last && out_count == 0));
    status_words_in_order: assert (!(out_transfer && phase == in_status) || (out_count == 1 &&
      out_last == (word_index == status_words - 1) &&
        out_data[31:0] == status[32 * (status_words - 1 - word_index) +: 32]));
    faults_are_latched: assert (latched_faults == expected_faults);
    one_finished_per_start: assert (!finished || (phase == status_written && !start_pending));
    datapath_starts_once: assert (!datapath_start || (start_pending && !datapath_reset));
    datapath_reset_between_launches: assert (phase != idle || datapath_reset);
    datapath_runs_until_status: assert (!datapath_reset || expected_faults != 0 || phase <= started ||
      phase == status_written);
    launch_without_fault: cover (finished && expected_faults == 0);
    results_truncated: cover (out_transfer && phase == in_results && !in_transfer);
    launch_with_fault: cover (finished && expected_faults != 0);
  end
endmodule
