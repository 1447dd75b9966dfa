"""Patches pandas, which has no extension point for regex engines.

pandas chooses RE2 or Python's `re` from the pattern and the data. The patches replace the functions
that it calls after that choice, so the choice is unchanged.
"""

from typing import Any

import pandas as pd

from .._dispatch import Dispatcher, log
from .._stats import record_declined
from . import python_re, re2, take

SUPPORTED_VERSION_PREFIX = "3.1."

# The original value of each patched attribute.
_originals: dict[tuple[Any, str], Any] = {}


def set_dispatcher(dispatcher: Dispatcher | None) -> None:
    """Patches pandas to use `dispatcher`, or removes the patches if `dispatcher` is None."""
    for (owner, name), original in _originals.items():
        setattr(owner, name, original)
    _originals.clear()
    if dispatcher is None:
        return
    if not pd.__version__.startswith(SUPPORTED_VERSION_PREFIX):
        reason = f"pandas {pd.__version__} is not supported, only {SUPPORTED_VERSION_PREFIX}x"
        log.warning("%s, so nothing is accelerated", reason)
        record_declined(reason)
        return
    for owner, name, patch in [
        *re2.create_patches(dispatcher),
        *python_re.create_patches(dispatcher),
        *take.create_patches(),
    ]:
        _originals[owner, name] = getattr(owner, name)
        setattr(owner, name, patch)
