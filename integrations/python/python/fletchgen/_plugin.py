"""The plugin for Dask's workers. It is pickled by value, so that it loads without fletchgen."""

import logging
import sys
from typing import Any

import cloudpickle  # type: ignore[import-untyped]
from distributed import Worker, WorkerPlugin


class Accelerate(WorkerPlugin):
    """Calls `fletchgen.accelerate` on every current and future worker that has the package.

    An omitted option comes from each worker's own environment. Workers without the
    package run stock pandas, and return the same results.
    """

    name = "fletchgen"

    def __init__(
        self, backend: str | None = None, kernel: str | None = None, library: str | None = None
    ) -> None:
        self._options = (backend, kernel, library)
        self._acceleration: Any = None

    def setup(self, worker: Worker) -> None:
        try:
            import fletchgen
        except ImportError:
            logging.getLogger("distributed.worker").info(
                "fletchgen is not installed; using stock pandas"
            )
            return
        # A worker has a thread for each core that it may use.
        self._acceleration = fletchgen.accelerate(*self._options, threads=1)

    def teardown(self, worker: Worker) -> None:
        if self._acceleration is not None:
            self._acceleration.undo()


cloudpickle.register_pickle_by_value(sys.modules[__name__])
