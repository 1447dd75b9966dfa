module stream_fifo_proof #(parameter width = 1, depth = 4, slack = 0) (
  input clk, reset, push, out_ready,
  input [width-1:0] in_data
);
  wire has_room, out_valid;
  wire [width-1:0] out_data;
  stream_fifo block (.*);
  power_up power_up (.*);

  // The producer pushes only if has_room is set in this cycle or was set in one of the previous slack cycles.
  reg [slack:0] previous_credits = 0;
  wire [slack:0] credits = {previous_credits, has_room};
  always @(posedge clk) previous_credits <= reset ? 0 : credits;
  always @* if (push) assume (credits != 0);

  stream_properties #(width) out (.valid(out_valid), .ready(out_ready), .payload(out_data), .is_new(), .*);

  // The RAM's depth plus the output register.
  localparam capacity = depth + 1;
  wire [$clog2(capacity + 1)-1:0] count;
  wire is_next;
  wire [width-1:0] expected;
  order_properties #(width, capacity) words (.push_data(in_data), .pop(out_valid && out_ready), .*);

  reg [$clog2(capacity + 1)-1:0] previous_count = 0;
  always @(posedge clk) previous_count <= reset ? 0 : count - (out_valid && out_ready);

  always @* if (!reset) begin
    data_unchanged: assert (!(out_valid && is_next) || out_data == expected);
    latency_is_two_cycles: assert (out_valid == (previous_count != 0));
    full: cover (count == capacity);
    last_credit_used: cover (push && credits == 1 << slack);
  end
endmodule
