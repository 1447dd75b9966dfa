"""Spark, and the SQL types that it writes to Parquet. The jars are those of the Java binding."""

import json
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pytest
from command import REPOSITORY_ROOT

from .base import TEXT_COLUMN, Column, Engine, generate_select

JAR_DIRECTORY = REPOSITORY_ROOT / "target/jvm/jars"
FLOATS = ["0.1", "'-0.0'", "'NaN'", "'Infinity'", "'-Infinity'"]
TIMESTAMPS = ["'0001-01-01'", "'1969-12-31 23:59:59.999999'", "'9999-12-31 23:59:59.999999'"]
POINT = "X'0101000000000000000000F03F0000000000000040'"

SQL_SAMPLES = {
    "boolean": ("BOOLEAN", ["true", "false"]),
    "tinyint": ("TINYINT", ["-128", "127"]),
    "smallint": ("SMALLINT", ["-32768", "32767"]),
    "int": ("INT", [f"{-(2**31)}", f"{2**31 - 1}"]),
    "bigint": ("BIGINT", [f"{-(2**63)}", f"{2**63 - 1}"]),
    "float": ("FLOAT", FLOATS),
    "double": ("DOUBLE", FLOATS),
    "decimal_9": ("DECIMAL(9, 2)", ["-9999999.99", "0.01"]),
    "decimal_18": ("DECIMAL(18, 0)", ["9" * 18, "-1"]),
    "decimal_38": ("DECIMAL(38, 10)", [f"-{'9' * 28}.{'9' * 10}", "1"]),
    "string": ("STRING", ["''", "'caf\u00e9'"]),
    "collated_string": ("STRING COLLATE UTF8_LCASE", ["'a'", "'A'"]),
    "binary": ("BINARY", ["X''", "X'00FF'"]),
    "date": ("DATE", ["'0001-01-01'", "'1582-10-10'", "'9999-12-31'"]),
    "int96_timestamp": ("TIMESTAMP", TIMESTAMPS),
    "timestamp_ntz": ("TIMESTAMP_NTZ", TIMESTAMPS),
    "year_month_interval": ("INTERVAL YEAR TO MONTH", ["'1-2'", "'-0-1'"]),
    "day_time_interval": ("INTERVAL DAY TO SECOND", ["'2 03:04:05.000006'"]),
    "variant": ("VARIANT", ["42", """parse_json('{"a": [1, "b"]}')"""]),
    "shredded_variant": ("VARIANT", [f"""parse_json('{{"a": {value}}}')""" for value in (1, 2)]),
    "geometry": ("GEOMETRY(0)", [f"st_geomfromwkb({POINT})"]),
    "geography": ("GEOGRAPHY(4326)", [f"st_geogfromwkb({POINT})"]),
    "array": ("ARRAY<STRING>", ["array()", "array('a', NULL)"]),
    "array_of_timestamps": ("ARRAY<TIMESTAMP>", [f"array({', '.join(TIMESTAMPS)}, NULL)"]),
    "struct": (
        "STRUCT<until: TIMESTAMP, prices: ARRAY<DECIMAL(20, 2)>>",
        [f"struct({TIMESTAMPS[-1]}, array(1.5))", "struct(NULL, NULL)"],
    ),
    "map": ("MAP<STRING, DOUBLE>", ["map()", "map('b', 'NaN', 'a', NULL)"]),
    "map_of_timestamps": ("MAP<INT, TIMESTAMP>", [f"map(1, {TIMESTAMPS[-1]})"]),
}
# Column names have a suffix because type names are reserved words in SQL.
SAMPLES = {f"{name}_value": sample for name, sample in SQL_SAMPLES.items()}


class SparkEngine(Engine):
    """Runs every statement in one Spark session, which starts on first use."""

    name = "spark"
    samples = SAMPLES
    shares_one_file = True

    def __init__(self) -> None:
        self.process: subprocess.Popen[str] | None = None

    def write_parquet(self, path: Path, column_names: Sequence[str], file_index: int) -> None:
        query = generate_select({name: SAMPLES[name] for name in column_names}, file_index)
        directory = path.with_suffix(".spark")
        self.run_sql(
            f"INSERT OVERWRITE DIRECTORY '{directory}' USING parquet "
            f"SELECT /*+ COALESCE(1) */ * FROM ({query})"
        )
        [part] = directory.glob("part-*.parquet")
        part.rename(path)

    def read_parquet(self, paths: Sequence[Path], regex: str | None = None) -> dict[str, Column]:
        condition = "" if regex is None else f" WHERE {TEXT_COLUMN} RLIKE '{regex}'"
        result = self.run_sql(
            " UNION ALL ".join(f"SELECT * FROM parquet.`{path}`{condition}" for path in paths)
        )
        return {
            field["name"]: Column(json.dumps(field), [row[index] for row in result["rows"]])
            for index, field in enumerate(json.loads(result["schema"])["fields"])
        }

    def run_sql(self, statement: str) -> Any:
        process = self.process = self.process or start_spark()
        assert process.stdin and process.stdout
        print(statement, file=process.stdin, flush=True)
        reply = process.stdout.readline()
        assert reply, f"Spark exited with status {process.wait()}"
        result = json.loads(reply)
        assert "error" not in result, result["error"]
        return result

    def close(self) -> None:
        if self.process:
            self.process.communicate()


def start_spark() -> subprocess.Popen[str]:
    if not (JAR_DIRECTORY / "fetched").exists():
        pytest.skip(f"{JAR_DIRECTORY} has no Spark jars; `make test-files` downloads them")
    packages = ("java.nio", "sun.nio.ch", "sun.util.calendar")
    logging_config = REPOSITORY_ROOT / "integrations/jvm/tests/log4j2.properties"
    return subprocess.Popen(
        [
            "java",
            "-XX:TieredStopAtLevel=1",
            "-XX:+UseSerialGC",
            *(f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in packages),
            f"-Dlog4j2.configurationFile={logging_config}",
            "-classpath",
            JAR_DIRECTORY / "spark/*",
            Path(__file__).with_name("SparkSql.java"),
        ],
        env=os.environ | {"SPARK_LOCAL_IP": "127.0.0.1"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        encoding="utf-8",
    )
