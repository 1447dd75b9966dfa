library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;

package Letters_pkg is
  function count_letters(chars : std_logic_vector(31 downto 0); count : std_logic_vector(2 downto 0)) return unsigned;
end package;

package body Letters_pkg is
  function count_letters(chars : std_logic_vector(31 downto 0); count : std_logic_vector(2 downto 0)) return unsigned is
    variable letter_count : unsigned(2 downto 0) := "000";
    variable char         : unsigned(7 downto 0);
  begin
    for lane in 0 to 3 loop
      char := unsigned(chars(8 * lane + 7 downto 8 * lane));
      if lane < unsigned(count) and char >= 97 and char <= 122 then
        letter_count := letter_count + 1;
      end if;
    end loop;
    return letter_count;
  end function;
end package body;
