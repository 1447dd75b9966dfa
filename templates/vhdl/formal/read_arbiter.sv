module read_arbiter_proof #(parameter port_count = 2, bus_bits = 1, most_bursts = 4) (
  input clk, reset, halt, arready, rvalid, rlast,
  // GHDL packs the first field of a burst_t in the lowest bits, and port 0 of every array in the highest
  // bits.
  input [73*port_count-1:0] request,
  input [bus_bits-1:0] rdata,
  input [1:0] rresp
);
  wire idle, failed, ar_valid;
  wire [port_count-1:0] request_ready, response_valid;
  wire [bus_bits-1:0] response_data;
  wire [63:0] ar_address;
  wire [7:0] ar_length;
  read_arbiter block (.*);
  power_up power_up (.*);

  stream_properties #(72) ar (.valid(ar_valid), .ready(arready), .payload({ar_length, ar_address}), .is_new(), .*);

  reg [port_count-1:0] granted;
  reg [71:0] granted_burst;
  always @* begin
    granted_burst = 0;
    for (integer port = 0; port < port_count; port++) begin
      granted[port] = request[73 * port] && request_ready[port];
      if (granted[port]) granted_burst = request[73 * port + 1 +: 72];
    end
  end

  // A burst is unsent from its grant to its address handshake, and outstanding until its last beat.
  reg unsent = 0;
  reg [71:0] unsent_burst = 0;
  always @(posedge clk) begin
    unsent <= !reset && (granted != 0 || (unsent && !(ar_valid && arready)));
    if (granted != 0) unsent_burst <= granted_burst;
  end

  wire [$clog2(most_bursts + 2)-1:0] burst_count;
  wire owner_is_known;
  wire [port_count-1:0] owner;
  order_properties #(port_count, most_bursts + 1) owners (
    .push(granted != 0), .push_data(granted), .pop(rvalid && rlast),
    .count(burst_count), .is_next(owner_is_known), .expected(owner), .*);
  always @* if (rvalid) assume (burst_count > unsent);

  wire [1:0] beat_count;
  wire beat_is_known, beat_has_owner, beat_failed;
  wire [port_count-1:0] beat_owner;
  wire [bus_bits-1:0] beat_data;
  order_properties #(port_count + bus_bits + 2, 3) responses (
    .push(rvalid), .push_data({owner_is_known, owner, rresp[1], rdata}), .pop(response_valid != 0),
    .count(beat_count), .is_next(beat_is_known), .expected({beat_has_owner, beat_owner, beat_failed, beat_data}), .*);

  always @* if (!reset) begin
    one_grant_at_a_time: assert ($onehot0(granted) && (granted == 0 || !unsent || (ar_valid && arready)));
    no_grant_during_halt: assert (!halt || granted == 0);
    ar_matches_grant: assert (!ar_valid || (unsent && {ar_length, ar_address} == unsent_burst));
    idle_implies_nothing_outstanding: assert (!idle || (burst_count == 0 && beat_count == 0));
    failed_implies_response: assert (!failed || response_valid != 0);
    if (response_valid != 0 && beat_is_known) begin
      response_routed_to_owner: assert (!beat_has_owner || response_valid == beat_owner);
      beat_unchanged: assert ({failed, response_data} == {beat_failed, beat_data});
      first_port_response: cover (beat_has_owner && response_valid[port_count-1]);
      last_port_response: cover (beat_has_owner && response_valid[0] && failed);
    end
    max_bursts_outstanding: cover (burst_count == most_bursts);
    response_during_halt: cover (halt && response_valid != 0);
  end
endmodule
