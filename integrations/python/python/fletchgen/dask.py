"""Acceleration on the workers of Dask distributed, with a stock scheduler and client.

Either start a worker with `dask worker --preload fletchgen.dask`, or call
`client.register_plugin(fletchgen.dask.Accelerate())`. `read_parquet` needs neither.
"""

from distributed import Client, Worker

from ._dask_reader import read_parquet
from ._plugin import Accelerate
from ._stats import Stats

__all__ = ["Accelerate", "blocksize", "dask_setup", "read_parquet", "worker_stats"]

PARTITIONS_PER_THREAD = 2
MIN_BLOCK_BYTES = 16 << 20
MAX_BLOCK_BYTES = 64 << 20


async def dask_setup(worker: Worker) -> None:
    """Registers the plugin. Dask calls this in a worker that preloads the module."""
    await worker.plugin_add(Accelerate())


def worker_stats(client: Client) -> dict[str, Stats | None]:
    """Returns `fletchgen.stats()` by worker name, or None for a worker without the package."""

    def get_local_stats(dask_worker: Worker) -> tuple[str, "Stats | None"]:
        try:
            import fletchgen
        except ImportError:
            return str(dask_worker.name), None
        return str(dask_worker.name), fletchgen.stats()

    return dict(client.run(get_local_stats).values())


def blocksize(total_bytes: int, client: Client) -> int:
    """Returns the partition size in bytes for filtering `total_bytes` on the workers of `client`.

    With several partitions per thread, fast workers steal work from slow ones. With many more, the
    scheduler's overhead per task dominates.
    """
    thread_count = max(1, sum(client.nthreads().values()))
    block_bytes = total_bytes // (PARTITIONS_PER_THREAD * thread_count)
    return min(max(block_bytes, MIN_BLOCK_BYTES), MAX_BLOCK_BYTES)
