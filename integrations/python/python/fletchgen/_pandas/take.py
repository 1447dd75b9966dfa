"""Takes rows from a chunked string column without concatenating its chunks.

`frame[mask]` calls pyarrow's `take`, which would copy the entire column first.
"""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from .re2 import TEXT_TYPES

# Below this mean chunk size, one call per chunk is slower than the copy.
MIN_CHUNK_BYTES = 500_000


def create_patches() -> Iterator[tuple[Any, str, Any]]:
    stock_take = pd.arrays.ArrowExtensionArray.take

    @functools.wraps(stock_take)
    def take_rows(array: Any, indices: Any, *args: Any, **kwargs: Any) -> Any:
        column = array._pa_array
        if has_large_chunks(column) and is_sparse_selection(indices, len(column)):
            return array._from_pyarrow_array(pa.chunked_array([take_per_chunk(column, indices)]))
        return stock_take(array, indices, *args, **kwargs)

    yield pd.arrays.ArrowExtensionArray, "take", take_rows


def has_large_chunks(column: Any) -> bool:
    chunk_count = column.num_chunks
    # pyarrow cannot concatenate more than 2 GiB with 32-bit offsets.
    max_bytes = 1 << 31 if column.type == pa.string() else np.inf
    return bool(
        chunk_count > 1
        and column.type in TEXT_TYPES
        and chunk_count * MIN_CHUNK_BYTES < column.nbytes < max_bytes
    )


def is_sparse_selection(indices: Any, row_count: int) -> bool:
    """Returns whether `indices` is strictly ascending, in bounds and at most half of the rows."""
    if not (isinstance(indices, np.ndarray) and indices.dtype == np.intp and indices.ndim == 1):
        return False
    # The selected rows are copied twice, which for over half of the rows exceeds one full copy.
    is_sparse = 0 < len(indices) <= row_count // 2
    return bool(
        is_sparse
        and 0 <= indices[0]
        and indices[-1] < row_count
        and (indices[:-1] < indices[1:]).all()
    )


def take_per_chunk(column: Any, indices: Any) -> Any:
    chunks = column.chunks
    starts = np.cumsum([0, *map(len, chunks)])
    groups = np.split(indices, indices.searchsorted(starts[1:-1]))
    chunk_selections = zip(chunks, groups, starts, strict=False)
    return pa.concat_arrays([chunk.take(rows - start) for chunk, rows, start in chunk_selections])
