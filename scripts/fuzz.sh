#!/usr/bin/env bash
# Runs each fuzz target for SECONDS (default 600). The corpora and any failing inputs are in
# target/fuzz. The builds have debug assertions and no sanitizer, so stable Rust suffices.
set -euo pipefail
cd "$(dirname "$0")/.."

duration_seconds=${1:-600}
shift || true
targets=("$@")
[ ${#targets[@]} -gt 0 ] || targets=(dialects csv json ipc xclbin snappy parquet)
command -v cargo-fuzz >/dev/null || cargo install --locked cargo-fuzz

corpus=target/fuzz/corpus
mkdir -p $corpus/{dialects,csv,json,ipc,xclbin,snappy,parquet}
printf '%s' '(?i)^(?P<name>\w+|[^a-z&&\p{Lu}]){2,5}?\b\x41\Q%\E$' >$corpus/dialects/seed
printf 'a,b\n"a ""hit""",1\r\nmiss,"2\n"\n' >$corpus/csv/seed
printf '{"a":"\\u0068it","b":[1.5,{"c":null}]}\n{"a":["hit"],"b":NaN}\n' >$corpus/json/seed
printf '[{"a":"hit","b":true},\n{"a":"\\ud800"}]' >$corpus/json/array
{ printf 'xclbin2\0' && head -c 600 /dev/zero; } >$corpus/xclbin/seed
.venv/bin/python - $corpus <<'PYTHON'
import sys
import pyarrow as pa
import pyarrow.parquet as pq

text = pa.array(["a hit that is longer than a view", None, "miss"])
columns = [text, text.cast(pa.string_view()), text.dictionary_encode(), pa.array([["hit"], [], None])]
for index, column in enumerate(columns):
    table = pa.table({"b": [{"c": 1}] * 3, "a": column})
    for open_writer in [pa.ipc.new_file, pa.ipc.new_stream]:
        with open_writer(f"{sys.argv[1]}/ipc/{open_writer.__name__}_{index}", table.schema) as writer:
            writer.write(table)

table = pa.table({"a": pa.concat_arrays([text] * 9)})
for encoding in [None, "PLAIN", "DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY"]:
    for version, codec in [("1.0", "none"), ("2.0", "none"), ("1.0", "snappy"), ("2.0", "lz4")]:
        options = {"column_encoding": encoding, "use_dictionary": not encoding, "store_schema": False}
        path = f"{sys.argv[1]}/parquet/{encoding}_{version}_{codec}"
        pq.write_table(table, path, compression=codec, data_page_version=version, **options)
PYTHON

for target in "${targets[@]}"; do
  cargo fuzz run --dev --sanitizer none --target-dir target/fuzz "$target" "$corpus/$target" -- \
    -max_total_time="$duration_seconds" -max_len=2048 -timeout=60 -artifact_prefix="target/fuzz/$target-"
done
