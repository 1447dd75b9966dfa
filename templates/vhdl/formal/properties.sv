// The property modules shared by the wrappers. A wrapper accesses only the ports of its block, and its inputs
// are unconstrained except for its assumptions. hw-sim/tests/test_proofs.py runs the proofs.

// Assumes a reset in the first cycle. reset is unconstrained in later cycles.
module power_up (input clk, reset);
  reg is_first = 1;
  always @(posedge clk) is_first <= 0;
  always @* if (is_first) assume (reset);
endmodule

// valid and payload are stable until the transfer is accepted. With is_assumed, this is an assumption instead
// of an assertion.
module stream_properties #(parameter width = 1, is_assumed = 0) (
  input clk, reset, valid, ready,
  input [width-1:0] payload,
  // Set in the first cycle of each transfer.
  output is_new
);
  reg stalled = 0, was_reset = 0;
  reg [width-1:0] previous_payload = 0;
  always @(posedge clk) {stalled, was_reset, previous_payload} <= {valid && !ready && !reset, reset, payload};

  assign is_new = valid && !stalled;
  wire is_stable = !stalled || (valid && payload == previous_payload);

  if (is_assumed) begin
    always @* if (!reset) assume (is_stable);
  end else begin
    always @* if (!reset) begin
      stable_until_accepted: assert (is_stable);
      not_valid_after_reset: assert (!(was_reset && valid));
      accepted_after_stall: cover (stalled && ready);
    end
  end
endmodule

// The properties of an AXI4 address channel with full-width incrementing bursts.
module burst_properties #(parameter bus_bits = 32, burst_beats = 16) (
  input clk, reset, valid, ready,
  input [63:0] address,
  input [7:0] length
);
  localparam beat_bytes = bus_bits / 8;

  stream_properties #(72) handshake (.payload({address, length}), .is_new(), .*);

  always @* if (!reset && valid) begin
    aligned: assert (address % beat_bytes == 0);
    within_burst_boundary: assert (address / beat_bytes % burst_beats + length < burst_beats);
    within_4_kib: assert (address[11:0] + (length + 1) * beat_bytes <= 4096);
    max_length_burst: cover (length == burst_beats - 1);
  end
endmodule

// Counts outstanding items, and asserts that count stays between 0 and max_count.
module checked_counter #(parameter max_count = 1) (
  input clk, reset,
  input [$clog2(max_count + 1)-1:0] increment, decrement,
  output reg [$clog2(max_count + 1)-1:0] count = 0
);
  always @(posedge clk) count <= reset ? 0 : count + increment - decrement;

  always @* if (!reset) begin
    no_underflow: assert (decrement <= count);
    no_overflow: assert (count + increment <= max_count + decrement);
  end
endmodule

// Checks that each popped entry was pushed, exactly once and in order, by tracking one push that the solver
// selects.
module order_properties #(parameter width = 1, max_count = 1) (
  input clk, reset, push, pop,
  input [width-1:0] push_data,
  output [$clog2(max_count + 1)-1:0] count,
  // is_next is set when the tracked entry is the oldest. expected is its push_data.
  output is_next,
  output reg [width-1:0] expected = 0
);
  checked_counter #(max_count) occupancy (.increment(push), .decrement(pop), .*);

  (* anyseq *) wire start_tracking;
  // The 1-based position of the tracked entry in the queue, or 0 if no entry is tracked.
  reg [$clog2(max_count + 1)-1:0] queue_position = 0;
  assign is_next = queue_position == 1;

  always @(posedge clk) begin
    if (queue_position != 0) queue_position <= queue_position - pop;
    else if (push && start_tracking) {queue_position, expected} <= {count + 1'b1 - pop, push_data};
    if (reset) queue_position <= 0;
  end

  always @* if (!reset) tracked_entry_popped: cover (is_next && pop);
endmodule

// Finds the lane of a transfer, if any, that contains the element at tracked_position. The solver selects
// tracked_position, so a property of that element applies to all elements. value is the element's lowest bit.
module tracked_lane #(parameter lane_count = 1, element_bits = 1, position_bits = 1) (
  input [position_bits-1:0] tracked_position, lane_0_position,
  input [lane_count-1:0] used,
  input [lane_count*element_bits-1:0] data,
  output is_present, value
);
  wire [position_bits-1:0] lane = tracked_position - lane_0_position;
  wire [lane_count-1:0] lowest_bits;
  for (genvar index = 0; index < lane_count; index++) assign lowest_bits[index] = data[index * element_bits];

  assign is_present = used >> lane;
  assign value = lowest_bits >> lane;
endmodule

// The pointer invariant and the contents of a stream_fifo with a depth of at most 8. The instance name must
// be the FIFO's hierarchical path, so that flattening connects the hierconn wires to the FIFO's signals.
module fifo_lemmas #(parameter width = 1, depth = 4) (
  input in_reset,
  output [$clog2(depth):0] occupancy,
  // The FIFO's contents, with the oldest word in the lowest bits.
  output [(depth + 1) * width - 1:0] queue
);
  (* hierconn *) wire [$clog2(depth):0] write_pointer, read_pointer, next_read_pointer;
  (* hierconn *) wire is_empty, out_valid;
  (* hierconn *) wire [width-1:0] out_data, \memory[0] , \memory[1] , \memory[2] , \memory[3] ,
    \memory[4] , \memory[5] , \memory[6] , \memory[7] ;

  wire [depth * width - 1:0] words =
    {\memory[7] , \memory[6] , \memory[5] , \memory[4] , \memory[3] , \memory[2] , \memory[1] , \memory[0] };
  wire [depth * width - 1:0] ordered_words = {words, words} >> read_pointer % depth * width;
  assign queue = out_valid ? {ordered_words, out_data} : ordered_words;

  wire [$clog2(depth):0] ram_count = write_pointer - read_pointer, incremented_pointer = read_pointer + 1;
  assign occupancy = ram_count + out_valid;

  always @* if (!in_reset)
    pointers_are_consistent: assert (next_read_pointer == incremented_pointer && is_empty == (ram_count == 0) &&
      ram_count <= depth);
endmodule
