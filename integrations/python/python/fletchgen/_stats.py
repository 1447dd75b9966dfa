"""Counts the accelerated and the declined calls."""

import threading
from collections import Counter
from typing import TypedDict

# A long job can have one reason per pattern. Reasons beyond this count are grouped as "others".
MAX_REASON_COUNT = 1000


class Stats(TypedDict):
    accelerated: int
    declined: int
    reasons: dict[str, int]
    backends: dict[str, int]


_lock = threading.Lock()
_reasons: Counter[str] = Counter()
_backends: Counter[str] = Counter()


def record_accelerated(backend: str) -> None:
    with _lock:
        _backends[backend] += 1


def record_declined(reason: str) -> None:
    with _lock:
        _reasons[
            reason if reason in _reasons or len(_reasons) < MAX_REASON_COUNT else "others"
        ] += 1


def stats() -> Stats:
    """Returns the call counts since this process started.

    `backends` counts the `accelerated` calls by back end. `reasons` counts the `declined` calls,
    which the engine ran itself, by reason.
    """
    with _lock:
        return Stats(
            accelerated=_backends.total(),
            declined=_reasons.total(),
            reasons=dict(_reasons),
            backends=dict(_backends),
        )
