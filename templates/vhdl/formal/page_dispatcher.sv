module page_dispatcher_proof #(parameter lane_count = 2) (
  input clk, reset, in_valid, in_is_empty, in_last,
  input [31:0] in_word,
  input [lane_count-1:0] done
);
  wire in_ready, finished;
  wire [lane_count-1:0] load;
  wire [31:0] descriptor_word;
  page_dispatcher block (.*);
  power_up power_up (.*);

  // The input is complete descriptors of eight words, or one empty transfer.
  wire transfer = in_valid && in_ready;
  reg [2:0] input_index = 0, load_index = 0;
  reg has_started = 0, has_ended = 0, expects_load = 0;
  reg [31:0] expected_word = 0;
  always @* if (in_valid) assume (!has_ended && (in_is_empty ? in_last && !has_started : !in_last || input_index == 7));

  // A lane works from its eighth word until it pulses done.
  reg [lane_count-1:0] working = 0, loading_lane = 0;
  always @* assume ((done & ~working) == 0);

  always @(posedge clk) begin
    {expects_load, expected_word} <= {transfer && !in_is_empty, in_word};
    if (transfer) {input_index, has_started, has_ended} <= {input_index + 3'd1, 1'b1, in_last};
    if (load != 0) {load_index, loading_lane} <= {load_index + 3'd1, load};
    working <= (working & ~done) | (load_index == 7 ? load : 0);
    if (reset) {input_index, load_index, has_started, has_ended, expects_load, working} <= 0;
  end

  always @* if (!reset) begin
    each_word_loaded_once: assert (expects_load ? $onehot(load) && descriptor_word == expected_word : load == 0);
    descriptor_stays_in_one_lane: assert (load == 0 || load_index == 0 || load == loading_lane);
    working_lane_not_loaded: assert ((load & working) == 0);
    finished_after_all_pages: assert (!finished || (has_ended && working == 0 && load == 0));
    every_lane_works: cover (&working);
    finished_with_pages: cover (finished && loading_lane != 0);
    finished_without_pages: cover (finished && loading_lane == 0);
  end
endmodule
