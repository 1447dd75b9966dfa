# The kernel in the tests' kernel library. A narrow bus reduces the simulator's build time.
columns: {line: text}
column: line
regex: '(?s)Rickshaw.*Tram'
bus_width: 64
