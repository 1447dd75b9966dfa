module length_parser_proof (
  input clk, reset, has_level_prefix, in_valid, in_last, has_capacity,
  input [27:0] uncompressed_bytes,
  input [127:0] in_data
);
  wire in_ready, out_valid, value_valid, page_ends;
  length_parser block (
    .clk, .reset, .uncompressed_bytes, .has_level_prefix, .in_valid, .in_ready, .in_data, .in_last, .has_capacity,
    .out_valid, .value_valid, .page_ends);
  power_up power_up (.*);

  reg had_capacity = 0, was_transfer = 0, had_value = 0, input_ended = 0, page_ended = 0;
  always @(posedge clk) begin
    {had_capacity, was_transfer, had_value} <= reset ? 0 : {has_capacity, in_valid && in_ready, value_valid};
    input_ended <= !reset && (input_ended || (in_valid && in_ready && in_last));
    page_ended <= !reset && (page_ended || page_ends);
  end

  always @* if (!reset) begin
    value_needs_capacity: assert (had_capacity || !(value_valid || page_ends));
    values_are_two_cycles_apart: assert (!(had_value && value_valid));
    one_matcher_beat_per_transfer: assert (input_ended || out_valid == was_transfer);
    no_value_after_the_end: assert (!(page_ended && (value_valid || page_ends)));
    page_with_a_value: cover (page_ends && value_valid);
    page_without_values: cover (page_ends && !value_valid);
  end
endmodule
