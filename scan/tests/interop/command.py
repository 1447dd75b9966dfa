"""Runs the command under test, which is $FLETCHGEN or else the debug build."""

import os
import shutil
import subprocess
from pathlib import Path

REPOSITORY_ROOT = Path(__file__).parents[3]
TIMEOUT_SECONDS = 120
BAD_INPUT_STATUS = 2


def find_command() -> str:
    """Returns an absolute path, because the external cases change the working directory."""
    command = os.environ.get("FLETCHGEN", str(REPOSITORY_ROOT / "target/debug/fletchgen"))
    return os.path.abspath(shutil.which(command) or command)


def run_process(*arguments: object, cwd: Path | None = None) -> subprocess.CompletedProcess[str]:
    """Captures the output, with line terminators and invalid UTF-8 preserved."""
    result = subprocess.run(
        [str(argument) for argument in arguments],
        cwd=cwd,
        env=os.environ | {"FLETCHGEN": find_command(), "FLETCHGEN_BACKEND": "cpu"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
        timeout=TIMEOUT_SECONDS,
    )
    stdout = result.stdout.decode(errors="surrogateescape")
    stderr = result.stderr.decode(errors="backslashreplace")
    return subprocess.CompletedProcess(result.args, result.returncode, stdout, stderr)


def run_filter(*arguments: object) -> subprocess.CompletedProcess[str]:
    return run_process(find_command(), "filter", *arguments)


def assert_success(result: subprocess.CompletedProcess[str]) -> None:
    assert result.returncode == 0, f"exit status {result.returncode}: {result.stderr}"


def assert_bad_input(result: subprocess.CompletedProcess[str], *expected_texts: str) -> None:
    """Asserts exit status 2, with each of `expected_texts` in the error message."""
    assert result.returncode == BAD_INPUT_STATUS, (
        f"exit status {result.returncode}: {result.stderr}"
    )
    assert "panicked" not in result.stderr
    for text in expected_texts:
        assert text in result.stderr
