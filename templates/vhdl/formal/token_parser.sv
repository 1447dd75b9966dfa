module token_parser_proof (
  input clk, reset, in_valid, in_last, has_capacity,
  input [63:0] in_data,
  input [2:0] first_lane,
  input [3:0] in_stop
);
  (* anyconst *) wire [1:0] page_codec;
  (* anyconst *) wire [27:0] page_level_bytes, page_uncompressed_bytes;
  wire in_ready, line_valid, out_valid, operation_is_last;
  wire [4:0] operation_literal_length;
  token_parser block (
    .clk, .reset, .page_codec, .page_has_level_prefix(1'b0), .page_level_bytes, .page_uncompressed_bytes,
    .in_valid, .in_ready, .in_data, .in_first({1'b0, first_lane}), .in_stop, .in_last, .line_valid, .has_capacity,
    .out_valid, .operation_literal_length, .operation_is_last);
  power_up power_up (.*);

  reg [4:1] credits = 0;
  reg input_ended = 0, output_ended = 0, was_transfer = 0;
  always @(posedge clk) begin
    credits <= {credits, has_capacity};
    was_transfer <= !reset && in_valid && in_ready;
    input_ended <= !reset && (input_ended || (in_valid && in_ready && in_last));
    output_ended <= !reset && (output_ended || (out_valid && operation_is_last));
  end
  always @* assume (in_stop <= 8 && (in_last || in_stop == 8));

  always @* if (!reset) begin
    operation_needs_capacity: assert (!out_valid || credits[4]);
    each_line_enters_the_ring: assert (input_ended || line_valid == was_transfer);
    no_input_after_last: assert (!(input_ended && in_ready));
    last_operation_after_last_line: assert (!(out_valid && operation_is_last) || input_ended);
    no_operation_after_last: assert (!(output_ended && out_valid));
    longest_literal: cover (out_valid && operation_literal_length == 16);
    last_operation: cover (output_ended);
  end
endmodule
