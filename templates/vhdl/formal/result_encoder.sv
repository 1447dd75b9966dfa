module result_encoder_proof #(parameter output_count = 1, lane_count = 4) (
  input clk, reset, in_valid, in_last, out_ready,
  input [64*output_count-1:0] in_true, in_false,
  input [63:0] in_rows
);
  (* anyconst *) wire as_bitmap, invert;
  wire in_ready, out_valid, out_last;
  wire [31:0] match_count;
  wire [32*lane_count-1:0] out_data;
  wire [$clog2(lane_count + 1)-1:0] out_count;
  result_encoder block (.*);
  power_up power_up (.*);

  stream_properties #($bits({out_data, out_count, out_last})) out (
    .valid(out_valid), .ready(out_ready), .payload({out_data, out_count, out_last}), .is_new(), .*);

  reg in_ended = 0, out_ended = 0;
  always @(posedge clk) begin
    in_ended <= !reset && (in_ended || (in_valid && in_ready && in_last));
    out_ended <= !reset && (out_ended || (out_valid && out_ready && out_last));
  end
  always @* assume (!(in_ended && in_valid));

  always @* if (!reset && out_valid) begin
    count_within_lane_count: assert (out_count <= lane_count);
    last_only_after_last_word: assert (!out_last || in_ended);
    no_output_after_last: assert (!out_ended);
    every_lane_used: cover (out_count == lane_count);
    last_transfer: cover (out_last);
  end
endmodule
