-- The types and functions shared by the readers and writers of a field.
--
-- A field has one stream, plus one for the items of each nested list or string. A stream has one component
-- per Arrow buffer, and all of its components transfer the same element count in the same cycle.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.memory_pkg.all;

package field_pkg is

  constant max_lane_count : positive := 512;

  subtype count_t is natural range 0 to max_lane_count;

  subtype word_t is std_ulogic_vector(31 downto 0);

  -- A buffer in memory. size is its element count when it is read, and its capacity in elements when it is
  -- written.
  type buffer_t is record
    address : address_t;
    size    : index_t;
  end record buffer_t;

  -- The elements first to last - 1. valid pulses for one cycle, and first and last are stable from that cycle
  -- onward.
  type range_t is record
    valid : std_ulogic;
    first : index_t;
    last  : index_t;
  end record range_t;

  type range_array is array (natural range <>) of range_t;

  -- The length of a packet, a sequence of elements terminated by last: one list, or the entire range of a
  -- command.
  type packet_t is record
    valid  : std_ulogic;
    length : index_t;
    -- Set while a packet is in the pipeline.
    pending : std_ulogic;
  end record packet_t;

  type packet_array is array (natural range <>) of packet_t;

  -- Makes the components of a stream load the next count elements into their outputs.
  type read_control_t is record
    valid : std_ulogic;
    count : count_t;
  end record read_control_t;

  type read_control_array is array (natural range <>) of read_control_t;

  -- Controls the writing components of a stream. A command consists of start, the transfers, and an empty
  -- transfer with last.
  type write_control_t is record
    start : std_ulogic;
    valid : std_ulogic;
    count : count_t;
    last  : std_ulogic;
    -- The element count of all previous transfers.
    total : index_t;
  end record write_control_t;

  type write_control_array is array (natural range <>) of write_control_t;

  -- The sum of the list lengths. closed is set when the command has no further lengths.
  type item_total_t is record
    total  : index_t;
    closed : std_ulogic;
  end record item_total_t;

  type item_total_array is array (natural range <>) of item_total_t;

  -- The AXI4 write signals that a writer drives. write_reply_t has those that the bus drives.
  type write_request_t is record
    aw     : burst_t;
    wvalid : std_ulogic;
    wdata  : std_ulogic_vector;
    wstrb  : std_ulogic_vector;
    wlast  : std_ulogic;
  end record write_request_t;

  type write_request_array is array (natural range <>) of write_request_t;

  type write_reply_t is record
    awready : std_ulogic;
    wready  : std_ulogic;
    bvalid  : std_ulogic;
    bresp   : std_ulogic_vector(1 downto 0);
  end record write_reply_t;

  type write_reply_array is array (natural range <>) of write_reply_t;

  -- The status of a writing component. overflowed and failed pulse for one cycle as it becomes idle.
  type writer_state_t is record
    ready      : std_ulogic;
    idle       : std_ulogic;
    overflowed : std_ulogic;
    failed     : std_ulogic;
  end record writer_state_t;

  type writer_state_array is array (natural range <>) of writer_state_t;

  -- Returns the conjunction of ready and idle, and the disjunction of overflowed and failed.
  function combine_states (
    states : writer_state_array
  ) return writer_state_t;

  -- Returns '1' only if level is '1'. A kernel may leave an output undriven until it is needed, which counts
  -- as '0'.
  function is_high (
    level : std_ulogic
  ) return std_ulogic;

  -- Applies is_high to each bit of levels, but preserves 'X' in simulation.
  function resolve_undriven (
    levels : std_ulogic_vector
  ) return std_ulogic_vector;

  -- Returns the element count of a transfer from the kernel. With lane_count = 1, only dvalid is used.
  function count_elements (
    dvalid : std_ulogic;
    count : std_ulogic_vector;
    lane_count : positive
  ) return count_t;

  -- Returns one packet for the entire range of command.
  function to_packet (
    command : range_t
  ) return packet_t;

  -- Returns index * factor. If the product exceeds 31 bits, the top bit is set, which is out of range for
  -- every buffer.
  function scale_index (
    index : index_t;
    factor : positive
  ) return index_t;

  -- Returns the width of the units in which an element is transferred: the largest power of two that divides
  -- element_bits and does not exceed bus_bits.
  function get_unit_bits (
    element_bits : positive;
    bus_bits : positive
  ) return positive;

end package field_pkg;

package body field_pkg is

  function combine_states (
    states : writer_state_array
  ) return writer_state_t is
    variable combined : writer_state_t;
  begin
    combined := (ready => '1', idle => '1', overflowed => '0', failed => '0');
    for position in states'range loop
      combined.ready      := combined.ready and states(position).ready;
      combined.idle       := combined.idle and states(position).idle;
      combined.overflowed := combined.overflowed or states(position).overflowed;
      combined.failed     := combined.failed or states(position).failed;
    end loop;
    return combined;
  end function combine_states;

  function is_high (
    level : std_ulogic
  ) return std_ulogic is
  begin
    return to_logic(level = '1');
  end function is_high;

  function resolve_undriven (
    levels : std_ulogic_vector
  ) return std_ulogic_vector is
    variable bits : std_ulogic_vector(levels'range);
  begin
    for position in levels'range loop
      bits(position) := is_high(levels(position));
      -- pragma translate_off
      if levels(position) = 'X' then
        bits(position) := 'X';
      end if;
    -- pragma translate_on
    end loop;
    return bits;
  end function resolve_undriven;

  function count_elements (
    dvalid : std_ulogic;
    count : std_ulogic_vector;
    lane_count : positive
  ) return count_t is
  begin
    if dvalid /= '1' then
      return 0;
    elsif lane_count = 1 or count(count'left) = '1' then
      return lane_count;
    end if;
    return modulo(unsigned(count), lane_count);
  end function count_elements;

  function to_packet (
    command : range_t
  ) return packet_t is
  begin
    return (valid => command.valid, length => command.last - command.first, pending => '0');
  end function to_packet;

  function scale_index (
    index : index_t;
    factor : positive
  ) return index_t is
    constant factor_bits : positive := log2_ceil(factor + 1);
    variable product     : unsigned(index_t'length + factor_bits - 1 downto 0);
  begin
    product := index * to_unsigned(factor, factor_bits);
    return (or product(product'high downto index_t'high)) & product(index_t'high - 1 downto 0);
  end function scale_index;

  function get_unit_bits (
    element_bits : positive;
    bus_bits : positive
  ) return positive is
    variable bits : positive;
  begin
    bits := bus_bits;
    while element_bits mod bits /= 0 loop
      bits := bits / 2;
    end loop;
    return bits;
  end function get_unit_bits;

end package body field_pkg;
