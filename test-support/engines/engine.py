"""Reference engines for Python's `re` and pyarrow's RE2. See ../src/engine.rs for the protocol."""

import re
import sys
import warnings
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc


class PythonEngine:
    """Matches text rows with a `str` pattern and binary rows with a `bytes` pattern."""

    def __init__(self, rows: list[bytes], *, is_text: bool) -> None:
        self.is_text = is_text
        self.rows: list[Any] = [row.decode() if is_text else row for row in rows]

    def match_rows(self, pattern: str, mode: str, *, ignore_case: bool) -> str:
        """Returns one digit per row, or `invalid` if the engine rejects `pattern`."""
        source: Any = pattern if self.is_text else pattern.encode()
        try:
            regex = re.compile(source, re.IGNORECASE if ignore_case else 0)
        except (re.error, ValueError, OverflowError):
            return "invalid"
        match_functions = {"search": regex.search, "prefix": regex.match, "full": regex.fullmatch}
        return "".join("1" if match_functions[mode](row) else "0" for row in self.rows)


class Re2Engine:
    """Matches with pyarrow, which only searches, so the other modes add anchors to the pattern."""

    def __init__(self, rows: list[bytes], *, is_text: bool) -> None:
        self.rows: Any = pa.array(rows, pa.string() if is_text else pa.binary())

    def match_rows(self, pattern: str, mode: str, *, ignore_case: bool) -> str:
        """Returns one digit per row, or `invalid` if the engine rejects `pattern`."""
        template = {"search": "%s", "prefix": r"\A(?:%s)", "full": r"\A(?:%s)\z"}[mode]
        try:
            pc.match_substring_regex(self.rows[:1], pattern)
            regex = template % pattern
            mask = pc.match_substring_regex(self.rows, regex, ignore_case=ignore_case)
        except pa.ArrowInvalid:
            return "invalid"
        return "".join("1" if is_match else "0" for is_match in mask.to_pylist())


def main() -> None:
    """Serves requests from stdin until end of file."""
    warnings.simplefilter("ignore")
    engine_class = PythonEngine if sys.argv[1] == "python" else Re2Engine
    engine = engine_class([], is_text=True)
    for line in sys.stdin:
        command, option, *fields = line.rstrip("\n").split(" ")
        data = [bytes.fromhex(field) for field in fields]
        if command == "rows":
            engine = engine_class(data, is_text=option == "text")
        else:
            pattern = data[0].decode()
            response = engine.match_rows(pattern, command, ignore_case=option == "true")
            print(response, flush=True)


if __name__ == "__main__":
    main()
