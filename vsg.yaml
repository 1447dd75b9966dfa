# The VHDL Style Guide's defaults, with these exceptions.
rule:
  group:
    # The default adds blank lines around every loop, case and function body.
    blank_line:
      disable: true
  # Entities are instantiated directly, with no component declared again.
  instantiation_034:
    method: entity
  instantiation_036:
    action: remove
  # Registers that need no reset start from an initial value, as on every FPGA.
  signal_007:
    disable: true
  port_012:
    disable: true
  # Aligning initial values and assignments pushes them past the end of the line.
  declarative_part_400:
    disable: true
  entity_018:
    disable: true
  process_400:
    disable: true
  if_002:
    parenthesis: remove
  length_001:
    severity: Error
