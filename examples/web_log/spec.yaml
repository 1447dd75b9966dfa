# Two predicates on a web log, evaluated in one pass over three columns.
#   fletchgen generate spec.yaml --out kernel
#   fletchgen filter requests.csv --spec spec.yaml --backend ghdl --kernel kernel
format: 1
kernel_name: web_log
schema: requests.csv
bus_width: 256

outputs:
  failed_api_call:
    all:
      - column: path
        like: '/api/%'
      - column: status
        regex: '5[0-9]{2}'
        mode: full
  probe_by_a_person:
    all:
      - column: path
        any:
          - regex: '\.\./'
          - ilike: '%.php'
      - not:
          column: agent
          regex: 'bot|crawler'
          ignore_case: true
