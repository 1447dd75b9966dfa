# TPC-H query 6: the revenue that is lost to small discounts on small orders in one year.
format: 1
kernel_name: q6
sources: [q6.vhd]
profile: true
registers:
  - c:32:date_start
  - c:32:date_end
  - c:8:discount_min
  - c:8:discount_max
  - c:32:quantity_limit
batches:
  lineitem:
    fields:
      quantity: {type: 'Decimal64(15, 2)', epc: 4}
      price: {type: 'Decimal64(15, 2)', epc: 4}
      discount: {type: 'Decimal64(15, 2)', epc: 4}
      shipdate: {type: Date32, epc: 4}
