module stream_packer_proof #(parameter element_bits = 1, in_lanes = 2, out_lanes = 4, full_rate = 0) (
  input clk, reset, in_valid, in_last, out_ready,
  input [$clog2(out_lanes + 1)-1:0] first_lane,
  input [in_lanes*element_bits-1:0] in_data,
  input [$clog2(in_lanes + 1)-1:0] in_first, in_count
);
  wire in_ready, out_valid, out_last;
  wire [out_lanes*element_bits-1:0] out_data;
  wire [out_lanes-1:0] out_filled;
  stream_packer block (.*);
  power_up power_up (.*);

  stream_properties #(out_lanes * (element_bits + 1) + 1) out (
    .valid(out_valid), .ready(out_ready), .payload({out_data, out_filled, out_last}), .is_new(), .*);

  // A position is a lane index relative to the first word. Positions wrap at a modulus greater than the
  // packer's capacity.
  localparam position_bits = $clog2(4 * out_lanes);
  reg [position_bits-1:0] in_position = 0, out_position = 0;
  wire [position_bits-1:0] occupancy = in_position - out_position;
  reg in_ended = 0, out_ended = 0;

  wire in_transfer = in_valid && in_ready;
  wire out_transfer = out_valid && out_ready;

  (* anyconst *) wire [position_bits-1:0] tracked_position;
  wire in_present, in_value, out_present, out_value;
  tracked_lane #(in_lanes, element_bits, position_bits) in_lane (
    .lane_0_position(in_position - in_first), .used(((1 << in_count) - 1) << in_first),
    .data(in_data), .is_present(in_present), .value(in_value), .*);
  tracked_lane #(out_lanes, element_bits, position_bits) out_lane (
    .lane_0_position(out_position), .used(out_filled),
    .data(out_data), .is_present(out_present), .value(out_value), .*);
  reg is_known = 0, value = 0;

  always @(posedge clk) begin
    if (in_transfer) {in_position, in_ended} <= {in_position + in_count, in_last};
    if (in_transfer && in_present) {is_known, value} <= {1'b1, in_value};
    if (out_transfer) begin
      out_position <= out_position + out_lanes;
      out_ended <= out_last;
    end
    if (reset) begin
      in_position <= first_lane;
      {out_position, in_ended, out_ended, is_known} <= 0;
    end
  end

  always @* begin
    assume (first_lane < out_lanes && in_first + in_count + 0 <= in_lanes);
    assume (!(in_ended && in_valid));
  end

  always @* if (!reset) begin
    occupancy_is_bounded: assert (out_ended || occupancy < 3 * out_lanes);
    if (out_valid) begin
      no_output_after_last: assert (!out_ended);
      words_are_full: assert (out_last || (&out_filled && occupancy >= out_lanes));
      last_word_has_remainder: assert (!out_last ||
        (in_ended && occupancy < out_lanes && out_filled == (1 << occupancy) - 1));
      element_unchanged: assert (!(is_known && out_present) || out_value == value);
      element_is_output: cover (is_known && out_present && out_position != 0);
      empty_last_word: cover (out_last && out_filled == 0 && out_position != 0);
    end
  end
endmodule
