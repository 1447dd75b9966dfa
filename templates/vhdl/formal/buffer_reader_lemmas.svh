// Invariants that relate the reader's registers to the wrapper's counters, and make the wrapper's assertions
// inductive. They are asserted, not assumed, so an incorrect lemma can only fail the proof.
localparam IDLE = 0, LOCATING = 1, AWAITING_CAPACITY = 2, COMPARING = 4, REQUESTING = 6, FINISHED = 7;
localparam count_bits = address_bits + 2;
localparam elements_per_beat = bus_bits / element_bits, elements_per_burst = elements_per_beat * burst_beats;
localparam beat_transfers = elements_per_beat / lane_count, transfer_modulus = 2 * fifo_beats * beat_transfers;

// Flattening connects each of these wires to the signal with the same hierarchical name.
(* hierconn *) wire [2:0] \block.state ;
(* hierconn *) wire [address_bits-1:$clog2(burst_beats * bus_bits / 8)] \block.base_address ;
(* hierconn *) wire [index_bits:0] \block.first_position , \block.biased_final ;
(* hierconn *) wire [index_bits-1:0] \block.last_index ;
(* hierconn *) wire [$clog2(2 * elements_per_burst)-1:0] \block.final_skew ;
(* hierconn *) wire [index_bits:$clog2(elements_per_burst)] \block.burst_index ;
(* hierconn *) wire [$clog2(burst_beats)-1:0] \block.first_beat ;
(* hierconn *) wire [$clog2(transfer_modulus)-1:0] \block.transfer_index ;
(* hierconn *) wire \block.is_empty , \block.streaming , \block.is_first , \block.is_final , \block.ends_beat ;

wire [$clog2(fifo_beats):0] fifo_occupancy;
wire [(fifo_beats + 1) * bus_bits - 1:0] fifo_contents;
fifo_lemmas #(bus_bits, fifo_beats) \block.beat_fifo (reset, fifo_occupancy, fifo_contents);

// The reader's positions are relative to the burst boundary at or below the buffer's address.
wire [count_bits-1:0] origin = \block.base_address * elements_per_burst;
wire [count_bits-1:0] transfers_sent = exact.send_position / lane_count + is_new,
  final_transfer = (exact.stop - 1) / lane_count;
wire [count_bits-1:0] beats_sent = transfers_sent / beat_transfers,
  beats_returned = exact.response_position / elements_per_beat;
wire [count_bits-1:0] beats_requested = exact.request_position / elements_per_beat,
  stop_beat = (exact.stop + elements_per_beat - 1) / elements_per_beat;
wire [count_bits-1:0] capacity_limit = beats_sent / burst_beats * burst_beats + fifo_beats;
wire [count_bits-1:0] burst_end = beats_requested + request_length + 1;

// Command invariants.
always @* if (!reset) begin
  state_matches: assert (unlock_pending == (\block.state != IDLE) && request_valid == (\block.state == REQUESTING) &&
    unlock == (\block.state == FINISHED && !\block.streaming ) && unlock == (is_new && out_last) &&
    last_pending == unlock_pending && (!\block.streaming || \block.state > LOCATING));
  if (\block.state != IDLE) begin
    range_matches: assert (\block.is_empty == exact.is_empty && exact.stop * element_bits <= 8 << address_bits &&
      origin + \block.last_index + \block.final_skew == exact.stop + elements_per_burst - 1 &&
      \block.final_skew >= elements_per_burst - 1 && \block.final_skew < 2 * elements_per_burst - 1);
    positions_are_beat_aligned: assert (exact.request_position % elements_per_beat == 0 &&
      exact.response_position % elements_per_beat == 0);
  end
end

// Burst invariants.
always @* if (!reset) begin
  if (\block.state > LOCATING && \block.state < FINISHED) begin
    burst_matches: assert (\block.streaming && !exact.is_empty && exact.request_position < exact.stop &&
      origin + (\block.burst_index - (\block.state >= COMPARING)) * elements_per_burst +
        \block.first_beat * elements_per_beat == exact.request_position);
    if (\block.state != AWAITING_CAPACITY) has_capacity: assert (beats_requested < capacity_limit);
  end
  if (\block.state == REQUESTING) burst_has_max_length: assert (burst_end == stop_beat || burst_end % burst_beats == 0);
  if (\block.state == FINISHED && !exact.is_empty) entire_range_requested: assert (beats_requested == stop_beat);
end

// FIFO and output invariants.
wire [count_bits-1:0] tracked_beat = exact.tracked_position / elements_per_beat;
wire fifo_value = fifo_contents >> (exact.tracked_position - beats_sent * elements_per_beat) * element_bits;

always @* if (!reset) begin
  if (\block.streaming && !exact.is_empty) begin
    transfer_index_matches: assert ((transfers_sent - origin / lane_count) % transfer_modulus ==
      \block.transfer_index &&
      origin / lane_count <= transfers_sent && transfers_sent <= final_transfer &&
      \block.ends_beat == (\block.transfer_index % beat_transfers == beat_transfers - 1));
    if (lane_count > 1)
      lane_matches: assert (\block.is_first ? !is_new &&
        exact.send_position % lane_count == \block.first_position % lane_count :
      is_new || exact.send_position % lane_count == 0);
    beat_counts_match: assert (beats_sent + fifo_occupancy == beats_returned && beats_returned <= beats_requested &&
      beats_requested <= capacity_limit);
    if (\block.is_final ) final_flag_matches: assert (transfers_sent == final_transfer && \block.state == FINISHED);
    if (beats_sent <= tracked_beat && tracked_beat < beats_returned)
      fifo_value_matches: assert (fifo_value == exact.memory_value);
  end else begin
    nothing_outstanding: assert (fifo_occupancy == 0 && exact.response_position == exact.request_position &&
      (!\block.streaming || \block.is_final ));
  end
end
