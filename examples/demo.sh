#!/usr/bin/env bash
# Generates a kernel for the thesis's pattern, simulates it on a Parquet file, and checks it against
# the CPU. Then does the same for a kernel that takes compressed pages.
set -euo pipefail

binary_directory=$(cd "${1:?usage: demo.sh BINARY_DIRECTORY}" && pwd)
PATH=$binary_directory:$PATH
target=$(dirname "$binary_directory")
rm -rf "$target/demo"
mkdir "$target/demo"
cd "$target/demo"

echo "1. Writing 100,000 rows of 100 bytes to $PWD/thesis.parquet"
pattern=$(write-workload thesis.parquet 100000)

printf '\n2. Generating a kernel for\n   %s\n' "$pattern"
fletchgen generate --schema thesis.parquet --column string --regex "$pattern" --out kernel

printf '\n3. Simulating it in Verilator, which first compiles the model\n'
filter=(fletchgen filter thesis.parquet --column string --regex "$pattern" --emit indices)
"${filter[@]}" --backend sim --kernel kernel --out circuit.txt --stats stats.json
cat stats.json

printf '\n4. Filtering on the CPU\n'
"${filter[@]}" --backend cpu --out cpu.txt
cmp circuit.txt cpu.txt
echo "The circuit and the CPU select the same $(wc -l <cpu.txt) rows. The VHDL is in $PWD/kernel/vhdl."

printf '\n5. Sending 300 Snappy-compressed rows through a page lane, in GHDL\n'
write-workload snappy.parquet 300 snappy >/dev/null
fletchgen generate --input-format parquet --page-lanes 1 --schema snappy.parquet --column string --regex "$pattern" --out page-kernel
filter=(fletchgen filter snappy.parquet --column string --regex "$pattern" --emit indices)
"${filter[@]}" --backend ghdl --kernel page-kernel --out page-circuit.txt --stats page-stats.json
cat page-stats.json
"${filter[@]}" --backend cpu --out page-cpu.txt
cmp page-circuit.txt page-cpu.txt
echo "The page lane and the CPU select the same $(wc -l <page-cpu.txt) rows."
