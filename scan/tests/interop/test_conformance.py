"""Compares the filter with pyarrow on apache/parquet-testing and apache/arrow-testing."""

import re

import pyarrow as pa
import pyarrow.parquet as pq
from canonical import LIST_TYPES, canonicalize_column
from command import assert_bad_input, assert_success, run_filter
from external_cases import parametrize_cases
from reference import read_table

# The last byte is in one half of the ASCII digits and letters. The pattern means the same for
# text and binary columns, and selects some but not all rows of most files.
REGEX = r"[02468a-mA-M]\z"
REFERENCE_REGEX = re.compile(REGEX.replace(r"\z", r"\Z").encode())
MAX_COLUMNS_PER_TYPE = 2

VALID_FILES = (
    "parquet-testing/data/**/*.parquet",
    "arrow-testing/data/parquet/**/*.parquet",
    "arrow-testing/data/arrow-ipc-stream/integration/*/generated_*",
    "arrow-testing/data/csv/*.csv*",
)
# Files without a reference result. Those that must be rejected have their own tests.
EXCLUDED_FILES = re.compile(
    "bigendian|corrupt-checksum"
    # pyarrow cannot read these.
    "|file_reference|finite_vector|flba12_timestamp|incorrect_map_schema"
    # 2 GiB of map keys, and no other strings.
    "|large_string_map"
    # Arrow's integration format describes a table, and is not a table of rows.
    r"|\.json"
)


def unwrap_type(data_type):
    """Returns the type of the values, without extension types, encodings and lists."""
    if isinstance(data_type, pa.BaseExtensionType):
        return unwrap_type(data_type.storage_type)
    is_list = isinstance(data_type, LIST_TYPES) and not pa.types.is_map(data_type)
    if is_list or isinstance(data_type, pa.DictionaryType | pa.RunEndEncodedType):
        return unwrap_type(data_type.value_type)
    return data_type


def find_string_columns(fields, parent=()):
    """Yields the path and type of each string or binary column with a unique name."""
    names = [field.name for field in fields]
    for field in fields:
        if names.count(field.name) > 1:
            continue
        if pa.types.is_struct(field.type):
            yield from find_string_columns(field.type, (*parent, field.name))
        elif re.match(r"(large_|fixed_size_)?(string|binary)", str(unwrap_type(field.type))):
            yield (*parent, field.name), field.type


def choose_columns(schema):
    paths_by_type = {}
    for path, data_type in find_string_columns(schema):
        paths_by_type.setdefault(str(data_type), []).append(path)
    return [path for paths in paths_by_type.values() for path in paths[:MAX_COLUMNS_PER_TYPE]]


def is_match(value, field_names):
    """Returns whether the canonical `value` matches. A list matches if any element matches."""
    if value is None:
        return False
    if field_names:
        return is_match(dict(value)[field_names[0]], field_names[1:])
    if isinstance(value, list):
        return any(is_match(element, ()) for element in value)
    return bool(REFERENCE_REGEX.search(value.encode() if isinstance(value, str) else value))


def find_matching_rows(table, column_path):
    column = table[column_path[0]]
    if column.type == pa.uuid():
        column = pa.array([uuid and str(uuid) for uuid in column.to_pylist()], pa.string())
    values = canonicalize_column(column)
    return [index for index, value in enumerate(values) if is_match(value, column_path[1:])]


def is_valid_with_strings(path):
    return not EXCLUDED_FILES.search(str(path)) and bool(choose_columns(read_table(path).schema))


parametrize_valid_files = parametrize_cases("path", *VALID_FILES, predicate=is_valid_with_strings)


@parametrize_valid_files
def test_indices_equal_pyarrow(path):
    table = read_table(path)
    for column_path in choose_columns(table.schema):
        name = ".".join(column_path)
        result = run_filter(path, "--column", name, "--regex", REGEX, "--emit", "indices")
        assert_success(result)
        assert list(map(int, result.stdout.split())) == find_matching_rows(table, column_path), name


@parametrize_valid_files
def test_rows_equal_pyarrow(path, tmp_path):
    table = read_table(path)
    column_path = max(
        choose_columns(table.schema), key=lambda column: len(find_matching_rows(table, column))
    )
    output = tmp_path / ("out.parquet" if path.suffix == ".parquet" else "out.arrow")
    name = ".".join(column_path)
    assert_success(run_filter(path, "--column", name, "--regex", REGEX, "--out", output))

    actual = read_table(output)
    assert actual.column_names == table.column_names
    if path.suffix == ".parquet":
        assert actual.schema.types == table.schema.types
    indices = find_matching_rows(table, column_path)
    for field, actual_column, column in zip(
        table.schema, actual.columns, table.columns, strict=True
    ):
        expected = canonicalize_column(column[index] for index in indices)
        assert canonicalize_column(actual_column) == expected, field


@parametrize_cases(
    "path", "arrow-testing/**/*-bigendian/*.arrow_file", "arrow-testing/**/*-bigendian/*.stream"
)
def test_big_endian_file_is_rejected(path):
    result = run_filter(path, "--column", "f0", "--regex", REGEX)
    assert_bad_input(result, path.name)
    assert "endian" in result.stderr.replace(str(path), "")


@parametrize_cases("path", "parquet-testing/data/**/*.parquet.encrypted")
def test_encrypted_file_is_rejected(path):
    result = run_filter(path, "--column", "ba_field", "--regex", "")
    assert_bad_input(result, path.name)
    assert "encrypted" in result.stderr.replace(path.name, "")


@parametrize_cases("path", "parquet-testing/data/rle-dict-*-corrupt-checksum.parquet")
def test_checksum_mismatch_is_rejected(path, tmp_path):
    output = tmp_path / "out.parquet"
    result = run_filter(path, "--column", "binary_field", "--regex", "", "--out", output)
    assert_bad_input(result, path.name)
    assert "checksum" in result.stderr.replace(path.name, "")


@parametrize_cases("path", "parquet-testing/bad_data/PARQUET-1481.parquet")
def test_corrupt_schema_is_rejected(path):
    assert_bad_input(run_filter(path, "--regex", ""), path.name)


def has_string_columns(path):
    # arrow-rs recovers the values of the FLBA-DICT file, which an earlier arrow-rs wrote.
    is_excluded = path.stem in ("PARQUET-1481", "ARROW-RS-GH-11261-FLBA-DICT")
    return not is_excluded and bool(choose_columns(pq.read_schema(path)))


@parametrize_cases("path", "parquet-testing/bad_data/*.parquet", predicate=has_string_columns)
def test_corrupt_pages_are_rejected(path, tmp_path):
    name = ".".join(choose_columns(pq.read_schema(path))[0])
    output = tmp_path / "out.parquet"
    assert_bad_input(run_filter(path, "--column", name, "--regex", "", "--out", output), path.name)
    assert not output.exists()
