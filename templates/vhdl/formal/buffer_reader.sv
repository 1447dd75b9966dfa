// With reduced address_bits and index_bits, the proof tracks individual elements. At full width, it checks
// the other properties against a bus that may respond at any time.
module buffer_reader_proof #(
  parameter bus_bits = 32, element_bits = 8, lane_count = 1, fifo_beats = 32, burst_beats = 16,
  address_bits = 64, index_bits = 32
) (
  input clk, reset, command_valid, request_ready, response_valid, out_ready,
  input [address_bits-1:0] command_address,
  input [index_bits-1:0] command_first, command_last,
  input [bus_bits-1:0] response_data
);
  wire command_ready, unlock, request_valid, out_valid, out_last;
  wire [address_bits-1:0] request_address;
  wire [7:0] request_length;
  wire [lane_count*element_bits-1:0] out_data;
  wire [$clog2(lane_count + 1)-1:0] out_first, out_stop;
  buffer_reader block (.*);
  power_up power_up (.*);

  always @* assume ({command_address, 3'b0} % element_bits == 0);

  burst_properties #(bus_bits, burst_beats) request (
    .valid(request_valid), .ready(request_ready), .address(64'd0 + request_address), .length(request_length), .*);
  wire is_new;
  stream_properties #($bits({out_data, out_first, out_stop, out_last})) out (
    .valid(out_valid), .ready(out_ready), .payload({out_data, out_first, out_stop, out_last}), .*);

  wire accepted = command_valid && command_ready;
  wire requested = request_valid && request_ready;

  reg unlock_pending = 0, last_pending = 0;
  always @(posedge clk) begin
    unlock_pending <= !reset && (accepted || (unlock_pending && !unlock));
    last_pending <= !reset && (accepted || (last_pending && !(is_new && out_last)));
  end

  always @* if (!reset) begin
    one_last_per_command: assert (!is_new || last_pending);
    one_unlock_per_command: assert (!unlock || unlock_pending);
    ready_after_unlock_and_last: assert (!command_ready || !(unlock_pending || last_pending));
  end

  if (address_bits < 64) begin : exact
    // A position is an element index relative to address 0.
    localparam beat_elements = bus_bits / element_bits;
    localparam position_bits = $clog2((8 << address_bits) / element_bits + (1 << index_bits) + beat_elements);
    wire [position_bits-1:0] base = {command_address, 3'b0} / element_bits;

    // The range ends within the address space.
    always @* assume ((base + command_last) * element_bits <= 8 << address_bits);

    reg is_empty = 0;
    reg [position_bits-1:0] stop = 0, request_position = 0, response_position = 0, send_position = 0;
    wire [position_bits-1:0] lane_0_position = send_position / lane_count * lane_count;
    wire [position_bits-1:0] start = base + command_first;

    always @(posedge clk) begin
      if (requested) request_position <= request_position + (request_length + 1) * beat_elements;
      if (response_valid) response_position <= response_position + beat_elements;
      if (is_new) send_position <= lane_0_position + lane_count;
      if (accepted) begin
        is_empty <= command_last <= command_first;
        stop <= base + command_last;
        request_position <= start / beat_elements * beat_elements;
        response_position <= start / beat_elements * beat_elements;
        send_position <= start;
      end
      if (reset) {request_position, response_position} <= 0;
    end

    (* anyconst *) wire [position_bits-1:0] tracked_position;
    (* anyconst *) wire memory_value;
    wire in_present, in_value, out_present, out_value;
    tracked_lane #(beat_elements, element_bits, position_bits) in_lane (
      .lane_0_position(response_position), .used({beat_elements{1'b1}}),
      .data(response_data), .is_present(in_present), .value(in_value), .*);
    tracked_lane #(lane_count, element_bits, position_bits) out_lane (
      .used((1 << out_stop) - (1 << out_first)), .data(out_data), .is_present(out_present), .value(out_value), .*);

    always @* if (response_valid) assume (response_position != request_position &&
      (!in_present || in_value == memory_value));

    // The requested beats whose last transfer has not been output yet.
    wire [position_bits-1:0] reserved_beats = request_position / beat_elements -
      (send_position + is_new * lane_count) / beat_elements;

    always @* if (!reset) begin
      if (request_valid) begin
        requests_in_order: assert (unlock_pending && !is_empty &&
          request_address == request_position * element_bits / 8);
        requests_within_range: assert (request_position + request_length * beat_elements < stop);
        requests_within_fifo_capacity: assert (reserved_beats + request_length < fifo_beats);
        fifo_fully_reserved: cover (reserved_beats + request_length == fifo_beats - 1);
      end
      if (is_new) begin
        empty_range_is_one_transfer: assert (!is_empty || (out_last && out_first == out_stop));
        lanes_match_range: assert (is_empty || (out_first == send_position % lane_count &&
          out_last == (lane_0_position + lane_count >= stop) &&
            out_stop == (out_last ? stop - lane_0_position : lane_count)));
        element_unchanged: assert (!out_present || out_value == memory_value);
        element_is_output: cover (out_present && out_last);
        empty_range: cover (is_empty);
      end
      unlock_after_every_beat: assert (!unlock || (response_position == request_position && !request_valid));
      unlocked: cover (unlock && !is_empty);
    end
  end

`ifdef WITH_LEMMAS
  `include "buffer_reader_lemmas.svh"
`endif
endmodule
