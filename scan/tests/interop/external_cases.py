"""Finds the external cases, which are in the directory $FLETCHGEN_CASES."""

import os
from collections.abc import Callable
from pathlib import Path

import pytest


def parametrize_cases(
    argument_name: str, *patterns: str, predicate: Callable[[Path], bool] = Path.exists
) -> pytest.MarkDecorator:
    """Parametrizes a test with each path that matches a glob in `patterns` and `predicate`.

    The test is skipped if $FLETCHGEN_CASES is unset or if no path matches.
    """
    directory = os.environ.get("FLETCHGEN_CASES")
    root = Path(directory or ".").resolve()
    paths = sorted(path for pattern in patterns if directory for path in root.glob(pattern))
    cases = [
        pytest.param(path, id=str(path.relative_to(root))) for path in paths if predicate(path)
    ]
    reason = f"{root} has no {patterns[0]}" if directory else "$FLETCHGEN_CASES is not set"
    skipped = pytest.param(None, id="none", marks=pytest.mark.skip(reason=reason))
    return pytest.mark.parametrize(argument_name, cases or [skipped])
