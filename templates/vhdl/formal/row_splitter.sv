// The offsets are unconstrained, so these properties also apply to invalid offsets.
module row_splitter_proof #(parameter lane_count = 2, beat_bytes = 4) (
  input clk, reset, column_wide_offsets, in_valid, in_last, out_ready,
  input [63:0] column_offsets_address, column_values_address,
  input [31:0] column_first_offset, column_last_offset,
  input [$clog2(beat_bytes + 1)-1:0] skew,
  input [33*lane_count-1:0] in_positions,
  input [lane_count-1:0] in_used, in_rows,
  input [32:0] in_end_position
);
  wire failed, in_ready, out_valid, out_ends_beat_done, out_ends_group_done, out_ends_last;
  wire [beat_bytes-1:0] out_starts;
  wire [lane_count-1:0] out_ends_rows, out_ends_ending, out_ends_empty;
  wire [lane_count*$clog2(beat_bytes)-1:0] out_ends_stops;
  row_splitter block (.*);
  power_up power_up (.*);

  stream_properties #(beat_bytes + $bits(out_ends_stops) + 3 * lane_count + 3) out (
    .valid(out_valid), .ready(out_ready), .is_new(),
    .payload({out_starts, out_ends_rows, out_ends_ending, out_ends_stops, out_ends_empty,
              out_ends_beat_done, out_ends_group_done, out_ends_last}), .*);

  wire is_next, last;
  wire [lane_count-1:0] rows;
  order_properties #(lane_count + 1, 7) groups (
    .push(in_valid && in_ready), .push_data({in_rows, in_last}), .pop(out_valid && out_ready && out_ends_group_done),
    .count(), .expected({rows, last}), .*);

  always @* if (!reset && out_valid) begin
    groups_in_order: assert (!is_next || (out_ends_rows == rows && out_ends_last == (last && out_ends_group_done)));
    ending_is_subset_of_rows: assert ((out_ends_ending & ~out_ends_rows) == 0);
    advances_beat_or_group: assert (out_ends_last ? out_ends_beat_done && out_ends_group_done
                                                   : out_ends_beat_done != out_ends_group_done);
    group_spans_two_beats: cover (is_next && !out_ends_group_done && out_ends_ending != 0);
    last_transfer: cover (out_ends_last);
  end
endmodule
