# SELECT SUM(number), COUNT(number)
format: 1
kernel_name: sum
sources: [sum.vhd]
profile: true
registers: ['s:32:valid_count']
batches:
  numbers:
    fields:
      number: {type: Int64, nullable: true, epc: 8}
