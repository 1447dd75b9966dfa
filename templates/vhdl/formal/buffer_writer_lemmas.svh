// Invariants that relate the writer's registers to the wrapper's counters, and make the wrapper's assertions
// inductive. They are asserted, not assumed, so an incorrect lemma can only fail the proof.
localparam IDLE = 0, STARTING = 1, STREAMING = 2, DRAINING = 3;
localparam count_bits = address_bits + 2;
localparam lane_bits = $clog2(beat_elements), length_bits = $clog2(burst_beats), word_bits = beat_elements + bus_bits;

// Flattening connects each of these wires to the signal with the same hierarchical name.
(* hierconn *) wire [1:0] \block.state ;
(* hierconn *) wire [address_bits-1:0] \block.address ;
(* hierconn *) wire [index_bits:0] \block.fill_level ;
(* hierconn *) wire [$clog2(lane_count + 1)-1:0] \block.write_count ;
(* hierconn *) wire [lane_count*element_bits-1:0] \block.input_data , \block.packer.rotated ;
(* hierconn *) wire [lane_bits:0] \block.packer.fill_level ;
(* hierconn *) wire [beat_elements-1:0] \block.skip_mask , \block.word_filled ;
(* hierconn *) wire [word_bits-1:0] \block.word ;
(* hierconn *) wire [length_bits-1:0] \block.beat_index , \block.burst_beat_count , \block.complete_length ,
  \block.remaining_beats ;
(* hierconn *) wire [$clog2(most_bursts):0] \block.outstanding_count ;
(* hierconn *) wire \block.accepting , \block.not_streaming , \block.has_elements , \block.input_valid ,
  \block.input_last ;
(* hierconn *) wire \block.packer.rotated_valid , \block.packer.rotated_last , \block.packer.straddles ;
(* hierconn *) wire \block.word_valid , \block.word_ready , \block.word_last , \block.burst_complete , \block.sending ;

wire [$clog2(fifo_beats):0] queued_beats;
wire [$clog2(most_bursts):0] queued_aw_count, queued_w_count;
wire [(fifo_beats + 1) * word_bits - 1:0] words;
wire [(most_bursts + 1) * length_bits - 1:0] address_lengths, data_lengths;
fifo_lemmas #(word_bits, fifo_beats) \block.beat_fifo (reset, queued_beats, words);
fifo_lemmas #(length_bits, most_bursts) \block.address_length_fifo (reset, queued_aw_count, address_lengths);
fifo_lemmas #(length_bits, most_bursts) \block.data_length_fifo (reset, queued_w_count, data_lengths);

// The position of each pipeline stage, from the output to the input.
wire is_streaming = \block.state == STREAMING;
wire [count_bits-1:0] beats_addressed = exact.aw_position / beat_elements;
wire [count_bits-1:0] beats_written = exact.w_position / beat_elements;
wire [count_bits-1:0] beats_pushed = beats_written + queued_beats;
wire [count_bits-1:0] beats_completed = beats_pushed - (is_streaming ? \block.burst_beat_count : 0);
wire [count_bits-1:0] elements_packed = exact.input_position - (\block.input_valid ? \block.write_count : 0);

function [count_bits-1:0] count_bursts(input [count_bits-1:0] first_beat, stop_beat);
  count_bursts = first_beat == stop_beat ? 0 : (stop_beat + burst_beats - 1) / burst_beats - first_beat / burst_beats;
endfunction

// Returns AWLEN of the burst at `index` among the bursts from first_beat to stop_beat - 1.
function [length_bits-1:0] get_burst_length(input [count_bits-1:0] index, first_beat, stop_beat);
  reg [count_bits-1:0] boundary;
  boundary = (first_beat / burst_beats + index) * burst_beats;
  get_burst_length = (stop_beat < boundary + burst_beats ? stop_beat : boundary + burst_beats) -
    (index == 0 ? first_beat : boundary) - 1;
endfunction

// Command invariants.
always @* if (!reset) begin
  state_matches: assert (command_ready == (\block.state == IDLE) && unlock_pending == (!command_ready || unlock) &&
    \block.not_streaming == !is_streaming && is_open == (\block.state == STARTING || \block.accepting ));
  if (\block.state != IDLE) begin
    error_flag_matches: assert (failed == has_bus_error);
    capacity_matches: assert (overflowed == exact.dropping && exact.input_position <= exact.stop &&
      exact.stop * element_bytes <= 1 << address_bits &&
      (overflowed || \block.fill_level + exact.stop == exact.input_position + (1 << index_bits) - 1));
    address_matches: assert (exact.aw_position % beat_elements == 0 && exact.w_position % beat_elements == 0 &&
      (aw_address == exact.aw_position * element_bytes % (1 << address_bits) ||
       (\block.state == DRAINING && beats_addressed == beats_completed)));
  end
end

// Packer invariants.
reg was_reset = 0;
always @(posedge clk) was_reset <= reset;
wire [beat_elements-1:0] fill_mask = (1 << elements_packed % beat_elements) - 1;
wire completes_word = \block.packer.fill_level [lane_bits];
wire rotated_is_last = \block.packer.rotated_valid && \block.packer.rotated_last ;
wire word_is_last = \block.word_valid && \block.word_last , word_is_full = \block.word_valid && !\block.word_last ;
wire is_first_word = beats_pushed == elements_packed / beat_elements;

always @* if (!reset) begin
  if (!is_streaming) begin
    // The packer is reset one cycle after the writer.
    packer_empty: assert (!\block.accepting && !\block.input_valid &&
      (was_reset || !(\block.packer.rotated_valid || \block.word_valid )));
  end else begin
    one_last: assert (
      \block.accepting + (\block.input_valid && \block.input_last ) + rotated_is_last + word_is_last == 1);
    nothing_after_last: assert (!(rotated_is_last && \block.input_valid ) &&
      !(word_is_last && (\block.input_valid || \block.packer.rotated_valid )));
    lane_matches: assert (\block.packer.fill_level % beat_elements == elements_packed % beat_elements &&
      elements_packed <= exact.input_position && \block.write_count * \block.input_valid <= lane_count);
    word_counts_match: assert (elements_packed / beat_elements == beats_pushed + word_is_full + completes_word);
    straddle_flag_matches: assert ((!completes_word || \block.packer.rotated_valid ) &&
      \block.packer.straddles == (completes_word && (rotated_is_last || fill_mask != 0)));
    filled_from_lane_0: assert ((\block.word_filled & \block.word_filled + 1) == 0 &&
      (\block.skip_mask & \block.skip_mask + 1) == 0 && !(&\block.skip_mask ));
    filled_mask_matches: assert (word_is_full ? &\block.word_filled && (\block.packer.rotated_valid || fill_mask == 0) :
      \block.packer.rotated_valid ? completes_word || \block.word_filled <= fill_mask :
      \block.word_filled == fill_mask || !(word_is_last || \block.has_elements || \block.word_filled ));
    skip_mask_matches: assert (\block.has_elements ?
      !is_first_word || !\block.skip_mask || \block.skip_mask < fill_mask :
      is_first_word && \block.skip_mask == fill_mask && beats_pushed == beats_written &&
        beats_pushed == beats_completed);
  end
end

// Burst invariants. Adding 0 widens a sum to 32 bits. Otherwise it could wrap, and a full FIFO would equal an
// empty one.
always @* if (!reset) begin
  address_counts_match: assert (\block.outstanding_count == queued_aw_count + address_count + 0 &&
    address_count <= bus_bursts);
  last_beat_counts_match: assert (\block.outstanding_count == queued_w_count + \block.sending + last_beat_count + 0 &&
    last_beat_count <= bus_bursts);
  length_fifos_have_capacity: assert (\block.outstanding_count + \block.burst_complete < most_bursts);
  if (\block.state < STREAMING) begin
    nothing_outstanding: assert (\block.outstanding_count == 0 && queued_beats == 0 && !\block.burst_complete );
  end else begin
    aw_burst_count_matches: assert (beats_addressed <= beats_completed &&
      queued_aw_count + \block.burst_complete == count_bursts(beats_addressed, beats_completed));
    w_burst_count_matches: assert (beats_written <= beats_completed && beats_completed <= beats_pushed &&
      queued_w_count + \block.burst_complete + \block.sending == count_bursts(beats_written, beats_completed));
  end
  if (is_streaming) begin
    beat_index_matches: assert (\block.beat_index == beats_pushed % burst_beats &&
      \block.burst_beat_count <= \block.beat_index );
    bursts_end_at_boundary: assert (beats_completed % burst_beats == 0 ||
      (beats_addressed == beats_completed && beats_written == beats_completed && !exact.aw_done && !exact.w_done));
  end
  if (\block.state == DRAINING)
    all_beats_pushed: assert (beats_pushed ==
      (exact.input_position + (\block.has_elements ? beat_elements - 1 : 0)) / beat_elements);
  if (\block.sending )
    remaining_beats_match: assert (\block.remaining_beats == get_burst_length(0, beats_written, beats_completed) &&
      wlast == !\block.remaining_beats );
end

// The trace to the next cover has about 70 cycles, which is too deep for an unconstrained search. The cover
// therefore also requires a directed stimulus: one element per cycle, a first burst of one beat, and a bus that
// accepts everything and never responds. is_directed constrains no assertion and no other cover.
localparam burst_elements = burst_beats * beat_elements;
reg is_first_cycle = 1, is_directed = 1;
always @(posedge clk) begin
  is_first_cycle <= 0;
  is_directed <= is_directed && reset == is_first_cycle && command_valid &&
    command_address == (burst_elements - 1) * element_bytes &&
    command_first == 0 && command_last == most_bursts * burst_elements &&
    in_valid && in_count == 1 && !in_last && awready && wready && !bvalid;
end

// The bus has accepted all queued data, so only most_bursts can stall this word.
always @* if (!reset && is_directed && is_streaming && queued_beats == 0 && last_beat_count == address_count)
  stalled_by_burst_limit: cover (address_count >= most_bursts - 4 && \block.word_valid && !\block.word_ready );

wire [most_bursts-1:0] address_length_matches, data_length_matches;
for (genvar index = 0; index < most_bursts; index++) begin
  assign address_length_matches[index] = index >= queued_aw_count + \block.burst_complete ||
    get_burst_length(index, beats_addressed, beats_completed) ==
      (index < queued_aw_count ? address_lengths[index * length_bits +: length_bits] : \block.complete_length );
  assign data_length_matches[index] = index >= queued_w_count + \block.burst_complete ||
    get_burst_length(index + \block.sending , beats_written, beats_completed) ==
      (index < queued_w_count ? data_lengths[index * length_bits +: length_bits] : \block.complete_length );
end

wire [fifo_beats:0] has_strobe;
for (genvar index = 0; index <= fifo_beats; index++)
  assign has_strobe[index] = index >= queued_beats || words[index * word_bits + bus_bits +: beat_elements];

always @* if (!reset) begin
  queued_lengths_match: assert (&address_length_matches && &data_length_matches);
  queued_words_have_strobes: assert (&has_strobe);
end

// Invariants of the tracked element.
wire [count_bits-1:0] tracked_beat = exact.tracked_position / beat_elements;
wire [count_bits-1:0] tracked_lane_index = exact.tracked_position % beat_elements;
wire is_burst_end = (tracked_beat + 1) % burst_beats == 0 ||
  (tracked_beat + 1 == beats_completed && \block.state == DRAINING);
wire [word_bits-1:0] tracked_word = words >> (tracked_beat - beats_written) * word_bits;
wire is_in_input_register = exact.tracked_position >= elements_packed;
wire is_in_word_register = tracked_beat == beats_pushed && \block.word_filled [tracked_lane_index];
wire pipeline_value =
  is_in_input_register ? \block.input_data >> (exact.tracked_position - elements_packed) * element_bits :
  is_in_word_register ? \block.word >> tracked_lane_index * element_bits :
    \block.packer.rotated >> exact.tracked_position % lane_count * element_bits;

always @* if (!reset && \block.state >= STREAMING) begin
  if (exact.aw_done) aw_last_flag_matches: assert (tracked_beat < beats_addressed && exact.aw_is_last == is_burst_end);
  if (exact.w_done) w_last_flag_matches: assert (tracked_beat < beats_written && exact.w_is_last == is_burst_end);
  if (exact.write_pending)
    pending_element_in_range: assert (beats_written <= tracked_beat && exact.tracked_position < exact.input_position &&
      (is_streaming || tracked_beat < beats_pushed));
  if (is_streaming && tracked_beat >= beats_pushed && exact.tracked_position < exact.input_position) begin
    pending_unless_skipped: assert (exact.write_pending !=
      (tracked_beat == beats_pushed && \block.skip_mask [tracked_lane_index]));
    if (exact.write_pending) pipeline_value_matches: assert (pipeline_value == exact.value &&
      (is_in_input_register || is_in_word_register ||
        (\block.packer.rotated_valid && exact.tracked_position + lane_count >= elements_packed)));
  end
  if (beats_written <= tracked_beat && tracked_beat < beats_pushed) begin
    fifo_value_matches: assert (tracked_word[bus_bits + tracked_lane_index] == exact.write_pending &&
      (!exact.write_pending || tracked_word[tracked_lane_index * element_bits] == exact.value));
  end
end
