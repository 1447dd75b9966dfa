// A Yosys technology map that converts each assertion or cover to a wire with the same name, which is set
// when the assertion fails or the cover is reached. AIGER names outputs but not assertions, and has no
// covers.

module \$assert (input A, EN);
  (* keep *) wire \_TECHMAP_REPLACE_.hit = EN && !A;
endmodule

module \$cover (input A, EN);
  (* keep *) wire \_TECHMAP_REPLACE_.hit = EN && A;
endmodule
