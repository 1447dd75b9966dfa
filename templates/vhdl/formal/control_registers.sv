// A write takes effect in the first cycle of its response. A read returns the state of the cycle before its
// response.
module control_registers_proof #(parameter argument_words = 2, xrt_control = 0) (
  input clk, reset, finished, awvalid, wvalid, bready, arvalid, rready,
  input [63:0] result,
  input [32*argument_words-1:0] reported,
  input [11:0] awaddr, araddr,
  input [31:0] wdata,
  input [3:0] wstrb
);
  wire start, stop, awready, wready, bvalid, arready, rvalid;
  wire [32*argument_words-1:0] arguments;
  wire [31:0] rdata;
  control_registers block (.*);
  power_up power_up (.*);

  wire write_response, read_response;
  stream_properties #(12, 1) aw (.valid(awvalid), .ready(awready), .payload(awaddr), .is_new(), .*);
  stream_properties #(36, 1) w (.valid(wvalid), .ready(wready), .payload({wdata, wstrb}), .is_new(), .*);
  stream_properties #(12, 1) ar (.valid(arvalid), .ready(arready), .payload(araddr), .is_new(), .*);
  stream_properties #(1) b (.valid(bvalid), .ready(bready), .payload(1'b0), .is_new(write_response), .*);
  stream_properties #(32) r (.valid(rvalid), .ready(rready), .payload(rdata), .is_new(read_response), .*);

  // Each request gets exactly one response, which does not precede the request.
  checked_counter write_addresses (.increment(awvalid && awready), .decrement(write_response), .count(), .*);
  checked_counter write_data (.increment(wvalid && wready), .decrement(write_response), .count(), .*);
  checked_counter read_addresses (.increment(arvalid && arready), .decrement(read_response), .count(), .*);

  localparam max_response_cycles = 4;
  reg [2:0] write_wait = 0, read_wait = 0;
  reg [9:0] written_word = 0, read_word = 0;
  reg [31:0] data = 0;
  reg [3:0] strobes = 0;
  always @(posedge clk) begin
    write_wait <= !reset && !bvalid && (write_wait != 0 || (awvalid && wvalid)) ? write_wait + 1 : 0;
    read_wait <= !reset && !rvalid && (read_wait != 0 || arvalid) ? read_wait + 1 : 0;
    if (awvalid && awready) written_word <= awaddr / 4;
    if (wvalid && wready) {data, strobes} <= {wdata, wstrb};
    if (arvalid && arready) read_word <= araddr / 4;
  end

  reg was_busy = 0, was_done = 0, had_finished = 0;
  reg [63:0] result_register = 0, old_result = 0;
  reg [32*argument_words-1:0] old_arguments = 0, new_arguments;
  reg [31:0] read_value;

  wire is_command = write_response && written_word == 0 && strobes[0];
  wire is_stop_command = is_command && !xrt_control && data[2:1] != 0;
  wire is_start_command = is_command && !is_stop_command && data[0] && !was_busy;
  wire clears_done = is_start_command || (xrt_control ? read_response && read_word == 0 : is_stop_command && data[2]);
  wire busy = is_start_command || (was_busy && !had_finished);
  wire done = had_finished || (was_done && !clears_done);

  always @(posedge clk) begin
    {was_busy, was_done, had_finished, old_arguments, old_result} <= {busy, done, finished, arguments, result_register};
    if (finished) result_register <= result;
    if (reset) {was_busy, was_done, had_finished, result_register} <= 0;
  end

  always @* begin
    new_arguments = old_arguments;
    for (integer lane = 0; lane < 4 * argument_words; lane++)
      if (write_response && !was_busy && written_word == 4 + lane / 4 && strobes[lane % 4])
        new_arguments[8 * lane +: 8] = data[8 * (lane % 4) +: 8];

    case (read_word)
      0: read_value = xrt_control ? {was_done, !was_busy, was_done, was_busy} : 0;
      1: read_value = xrt_control ? 0 : {was_done, was_busy, !was_busy};
      2: read_value = xrt_control ? 0 : old_result[31:0];
      3: read_value = xrt_control ? 0 : old_result[63:32];
      default: read_value = old_arguments >> 32 * (read_word - 4);
    endcase
  end

  always @* if (finished) assume (busy);

  always @* if (!reset) begin
    response_latency_is_bounded: assert (write_wait <= max_response_cycles && read_wait <= max_response_cycles);
    start_and_stop_match_writes: assert (start == is_start_command && stop == is_stop_command);
    arguments_match_writes_while_idle: assert (arguments == new_arguments);
    rdata_matches_register: assert (!read_response || rdata == read_value);
    argument_read_back: cover (read_response && read_word == 3 + argument_words && rdata != 0);
    write_while_busy: cover (write_response && was_busy && written_word == 4);
    done_read: cover (read_response && was_done && read_word == !xrt_control);
    restart_after_done: cover (start && was_done);
  end
endmodule
