"""Enables and disables the acceleration of pandas."""

import os
import threading
from types import TracebackType
from typing import final

from ._filter import resolve_backend
from ._native import check_backend

_lock = threading.Lock()
# The last element takes precedence.
_active_accelerations: list["Acceleration"] = []


@final
class Acceleration:
    """The handle that `accelerate` returns. As a context manager, it calls `undo` on exit."""

    def __init__(
        self,
        backend: str,
        kernel: str | os.PathLike[str] | None,
        library: str | os.PathLike[str] | None,
        threads: int | None,
    ) -> None:
        from ._dispatch import Dispatcher  # Imports pyarrow, which `Filter` does not need.

        check_backend(backend)
        if kernel is not None and not os.path.isdir(kernel):
            raise ValueError(f"there is no kernel in {kernel}")
        self._dispatcher = Dispatcher(backend, kernel, library, threads)
        with _lock:
            _active_accelerations.append(self)
            self._update_patches()

    def undo(self) -> None:
        """Restores the previous state of pandas, and closes the devices that were opened."""
        with _lock:
            if self in _active_accelerations:
                _active_accelerations.remove(self)
                self._update_patches()
                self._dispatcher.close()

    @staticmethod
    def _update_patches() -> None:
        from . import _pandas

        _pandas.set_dispatcher(
            _active_accelerations[-1]._dispatcher if _active_accelerations else None
        )

    def __enter__(self) -> "Acceleration":
        return self

    def __exit__(
        self,
        error_type: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self.undo()


def accelerate(
    backend: str | None = None,
    kernel: str | os.PathLike[str] | None = None,
    library: str | os.PathLike[str] | None = None,
    threads: int | None = None,
) -> Acceleration:
    """Runs pandas' `str.contains`, `str.match` and `str.fullmatch` on fletchgen.

    This applies to every thread of the process, including Dask's. The results equal those of stock
    pandas. `stats` counts the declined calls by reason. The options are those of `Filter`.
    """
    return Acceleration(resolve_backend(backend), kernel, library, threads)
