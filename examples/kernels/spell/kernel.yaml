# SELECT CAST(number AS VARCHAR)
format: 1
kernel_name: spell
sources: [spell.vhd]
profile: true
batches:
  numbers:
    fields:
      number: {type: UInt32, nullable: true}
  words:
    mode: write
    fields:
      word: {type: Utf8, nullable: true, epc: 16}
