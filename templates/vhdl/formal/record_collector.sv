module record_collector_proof #(parameter lane_count = 2) (
  input clk, reset, finished, out_ready,
  // The lanes that fill their slot if it is free.
  input [lane_count-1:0] offers
);
  wire first_slot_is_free, out_valid, out_last;

  // A model of the lanes' shift register.
  reg [lane_count-1:0] is_free = 0, is_filled = 0;
  wire [lane_count-1:0] arriving_free = {is_free, first_slot_is_free}, fills = arriving_free & offers;
  wire [lane_count-1:0] arriving_filled = is_filled << 1;
  wire push = is_filled[lane_count-1];
  reg was_finished = 0;
  always @(posedge clk) begin
    {is_free, is_filled} <= reset ? 0 : {arriving_free & ~offers, arriving_filled | fills};
    was_finished <= !reset && finished;
  end
  always @* assume (!(was_finished && !finished) && !(finished && fills != 0));

  record_collector block (
    .clk, .reset, .first_slot_is_free, .last_slot_is_free(is_free[lane_count-1]), .last_slot_is_filled(push),
    .last_slot_content(64'b0), .finished, .out_valid, .out_ready, .out_last);
  power_up power_up (.*);

  // The FIFO's depth for up to 2 lanes. The proof of stream_fifo covers the order of the records.
  localparam depth = 8;
  (* hierconn *) wire [3:0] \block.fifo.write_pointer , \block.fifo.read_pointer ;
  (* hierconn *) wire [64:0] \block.entry ;
  wire [3:0] queued_count = \block.fifo.write_pointer - \block.fifo.read_pointer ;
  wire pushes_last = \block.entry [64];

  reg has_ended = 0;
  always @(posedge clk) has_ended <= !reset && (has_ended || pushes_last);

  always @* if (!reset) begin
    fifo_does_not_overflow: assert (queued_count <= depth);
    last_after_all_records: assert (!pushes_last || (finished && is_filled == 0));
    no_push_after_last: assert (!has_ended || !(push || pushes_last));
    last_transfer: cover (out_valid && out_last);
    fifo_full: cover (queued_count == depth);
  end
endmodule
