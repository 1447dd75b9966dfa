"""Runs each directory of $FLETCHGEN_CASES/files, which has a `case.json` or a `case.py`."""

import json
import sys

from command import assert_bad_input, assert_success, find_command, run_process
from external_cases import parametrize_cases


@parametrize_cases("case_directory", "files/*/")
def test_external_case_passes(case_directory):
    script = case_directory / "case.py"
    if script.exists():
        assert_success(run_process(sys.executable, script, cwd=case_directory))
        return

    case = json.loads((case_directory / "case.json").read_text())
    result = run_process(find_command(), *case["args"], cwd=case_directory)
    if "error" in case:
        assert_bad_input(result, case["error"])
    else:
        assert_success(result)
        assert result.stdout == case["stdout"]
