module copy_scheduler_proof #(parameter queue_depth = 8) (
  input clk, reset, in_valid, out_has_capacity, operation_is_last,
  input [8:0] operation_copy_length,
  input [15:0] operation_copy_offset,
  input [4:0] operation_literal_length,
  input [9:0] operation_literal_position
);
  wire in_has_capacity, piece_is_last;
  wire [8:0] piece_copy_length;
  wire [15:0] piece_copy_offset;
  wire [4:0] piece_literal_length;
  wire [9:0] piece_literal_position;
  copy_scheduler block (.*);
  power_up power_up (.*);

  reg [4:1] input_credits = 0;
  reg [2:1] output_credits = 0;
  always @(posedge clk) begin
    input_credits <= reset ? 0 : {input_credits, in_has_capacity};
    output_credits <= {output_credits, out_has_capacity};
  end
  always @* if (in_valid)
    assume (input_credits[4] && operation_literal_length <= 16 && operation_copy_offset != 0);

  wire [9:0] piece_bytes = piece_copy_length + piece_literal_length;

  (* hierconn *) wire [$clog2(queue_depth):0] \block.queue.write_pointer , \block.queue.read_pointer ;
  wire [$clog2(queue_depth):0] queued_count = \block.queue.write_pointer - \block.queue.read_pointer ;

  // The queue's output is assumed to be valid, because its input is asserted to be, and the proof of
  // stream_fifo shows that a FIFO that does not overflow returns its input.
  (* hierconn *) wire [43:0] \block.entry , \block.queued ;
  (* hierconn *) wire \block.push , \block.queued_valid ;
  function is_valid_entry(input [43:0] entry);
    reg [8:0] length;
    reg [15:0] offset;
    reg [4:0] literal, tail;
    begin
      {length, offset, literal} = entry[43:14];
      tail = length != 0 && length[3:0] == 0 ? 16 : length[3:0];
      is_valid_entry = literal <= 16 && entry[2] == (offset < 16 && offset < length) &&
        entry[1] == (length > 16) && entry[0] == (tail + (literal < 8 ? literal : 8) <= 16);
    end
  endfunction
  always @* if (\block.queued_valid ) assume (is_valid_entry(\block.queued ));

  always @* if (!reset) begin
    entry_is_valid: assert (!\block.push || is_valid_entry(\block.entry ));
    queue_does_not_overflow: assert (queued_count <= queue_depth);
    piece_needs_capacity: assert (output_credits[2] || (piece_bytes == 0 && !piece_is_last));
    piece_within_limits: assert (piece_bytes <= 16 && piece_literal_length <= 8);
    queue_full: cover (queued_count == queue_depth);
    full_merged_piece: cover (piece_bytes == 16 && piece_literal_length == 8);
  end
endmodule
