// With reduced address_bits and index_bits, the proof tracks individual elements.
module buffer_writer_proof #(
  parameter bus_bits = 32, element_bits = 8, lane_count = 1, fifo_beats = 32, burst_beats = 16, most_bursts = 32,
  address_bits = 64, index_bits = 32,
  // The maximum number of outstanding bursts that the bus accepts.
  bus_bursts = 2
) (
  input clk, reset, command_valid, in_valid, in_last, awready, wready, bvalid,
  input [address_bits-1:0] command_address,
  input [index_bits-1:0] command_first, command_last,
  input [lane_count*element_bits-1:0] in_data,
  input [$clog2(lane_count + 1)-1:0] in_count,
  input [1:0] bresp
);
  wire command_ready, unlock, overflowed, failed, in_ready, aw_valid, wvalid, wlast;
  wire [address_bits-1:0] aw_address;
  wire [7:0] aw_length;
  wire [bus_bits-1:0] wdata;
  wire [bus_bits/8-1:0] wstrb;
  buffer_writer block (.*);
  power_up power_up (.*);

  localparam element_bytes = element_bits / 8, beat_elements = bus_bits / element_bits;
  always @* assume (command_address % element_bytes == 0 && in_count <= lane_count);

  burst_properties #(bus_bits, burst_beats) aw (
    .valid(aw_valid), .ready(awready), .address(64'd0 + aw_address), .length(aw_length), .*);
  stream_properties #($bits({wdata, wstrb, wlast})) w (
    .valid(wvalid), .ready(wready), .payload({wdata, wstrb, wlast}), .is_new(), .*);

  wire accepted = command_valid && command_ready;
  wire in_transfer = in_valid && in_ready;
  wire addressed = aw_valid && awready;
  wire written = wvalid && wready;

  // The bus responds to a burst only after both its address and its last beat, which may arrive in either
  // order.
  wire [$clog2(bus_bursts + 1)-1:0] address_count, last_beat_count;
  checked_counter #(bus_bursts) pending_addresses (.increment(addressed), .decrement(bvalid), .count(address_count),
    .*);
  checked_counter #(bus_bursts) pending_data (.increment(written && wlast), .decrement(bvalid), .count(last_beat_count),
    .*);
  always @* begin
    if (bvalid) assume (address_count != 0 && last_beat_count != 0);
    if (awready) assume (address_count < bus_bursts);
    if (wready) assume (last_beat_count < bus_bursts);
  end

  reg unlock_pending = 0, is_open = 0, has_bus_error = 0;
  always @(posedge clk) begin
    unlock_pending <= !reset && (accepted || (unlock_pending && !unlock));
    is_open <= !reset && (accepted || (is_open && !(in_transfer && in_last)));
    has_bus_error <= !accepted && (has_bus_error || (bvalid && bresp[1]));
  end

  always @* if (!reset) begin
    ready_only_while_open: assert (!in_ready || is_open);
    writes_only_during_command: assert (!(aw_valid || wvalid) || (unlock_pending && !unlock));
    ready_after_unlock: assert (!command_ready || !unlock_pending || unlock);
    data_before_address: cover (last_beat_count > address_count);
    address_before_data: cover (address_count > last_beat_count);
    if (unlock) begin
      one_unlock_per_command: assert (unlock_pending && !is_open);
      unlock_after_every_response: assert (address_count == 0 && last_beat_count == 0);
      failure_reported: assert (failed == has_bus_error);
      unlock_after_error: cover (failed);
    end
  end

  if (address_bits < 64) begin : exact
    // A position is an element index relative to address 0.
    localparam position_bits = $clog2((1 << address_bits) / element_bytes + (1 << index_bits) + beat_elements);
    wire [position_bits-1:0] base = command_address / element_bytes;
    wire [position_bits-1:0] first_position = base + command_first;

    // The range ends within the address space.
    always @* assume ((base + command_last) * element_bytes <= 1 << address_bits && command_first <= command_last);

    reg [position_bits-1:0] stop = 0, input_position = 0, aw_position = 0, w_position = 0;
    reg dropping = 0;
    wire is_within_capacity = !dropping && input_position + in_count + 0 <= stop;
    wire [position_bits-1:0] burst_end = aw_position + (aw_length + 1) * beat_elements;

    (* anyconst *) wire [position_bits-1:0] tracked_position;
    wire in_present, in_value, out_present, out_value;
    wire [beat_elements-1:0] strobes;
    wire [bus_bits/8-1:0] expanded_strobes;
    for (genvar lane = 0; lane < beat_elements; lane++) begin
      assign strobes[lane] = wstrb[lane * element_bytes];
      assign expanded_strobes[lane * element_bytes +: element_bytes] = {element_bytes{strobes[lane]}};
    end
    tracked_lane #(lane_count, element_bits, position_bits) in_lane (
      .lane_0_position(input_position), .used((1 << in_count) - 1), .data(in_data), .is_present(in_present),
        .value(in_value), .*);
    tracked_lane #(beat_elements, element_bits, position_bits) out_lane (
      .lane_0_position(w_position), .used(strobes), .data(wdata), .is_present(out_present), .value(out_value), .*);

    // The tracked element: whether its write is pending, its value, and for each of AW and W whether its beat
    // was transferred and was the last of a burst.
    reg write_pending = 0, value = 0, aw_done = 0, aw_is_last = 0, w_done = 0, w_is_last = 0;
    wire [position_bits-1:0] tracked_beat_position = tracked_position / beat_elements * beat_elements;

    always @(posedge clk) begin
      if (in_transfer && !is_within_capacity) dropping <= 1;
      if (in_transfer && is_within_capacity) input_position <= input_position + in_count;
      if (in_transfer && is_within_capacity && in_present) {write_pending, value} <= {1'b1, in_value};
      if (addressed) aw_position <= burst_end;
      if (addressed && aw_position <= tracked_position && tracked_position < burst_end)
        {aw_done, aw_is_last} <= {1'b1, burst_end == tracked_beat_position + beat_elements};
      if (written) w_position <= w_position + beat_elements;
      if (written && out_present) write_pending <= 0;
      if (written && w_position == tracked_beat_position) {w_done, w_is_last} <= {1'b1, wlast};
      if (accepted) begin
        stop <= base + command_last;
        input_position <= first_position;
        aw_position <= first_position / beat_elements * beat_elements;
        w_position <= first_position / beat_elements * beat_elements;
      end
      if (accepted || reset) {dropping, write_pending, aw_done, w_done} <= 0;
    end

    always @* if (!reset) begin
      bursts_are_contiguous: assert (!aw_valid || aw_address == aw_position * element_bytes);
      wlast_matches_awlen: assert (!(aw_done && w_done) || aw_is_last == w_is_last);
      if (wvalid) begin
        strobes_cover_full_elements: assert (wstrb == expanded_strobes && wstrb != 0);
        strobes_only_accepted_elements: assert (!out_present || write_pending);
        element_unchanged: assert (!out_present || out_value == value);
      end
      if (unlock) begin
        every_beat_has_burst: assert (aw_position == w_position);
        every_element_written: assert (!write_pending);
        overflow_reported: assert (overflowed == dropping);
        overflow_after_data: cover (overflowed && w_done);
        inner_beat_written: cover (aw_done && w_done && !w_is_last);
      end
    end
  end

`ifdef WITH_LEMMAS
  `include "buffer_writer_lemmas.svh"
`endif
endmodule
