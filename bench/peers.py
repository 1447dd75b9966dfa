"""Times Polars and pyarrow on one thread: reads JSON Lines requests, and writes one reply each."""

import json
import re
import sys
import time
from collections.abc import Callable
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

Request = dict[str, Any]
Kernel = Callable[[Any], Any]


def create_polars_kernels(request: Request) -> list[Kernel]:
    """Returns the regex kernel and, for a simple LIKE, the equivalent string function."""
    kernels: list[Kernel] = [lambda rows: rows.str.contains(request["regex"])]
    simple_like = re.fullmatch(r"(%?)([^%_]+)(%?)", request["like"] or "")
    if simple_like and not request["ignore_case"]:
        literal = simple_like[2]
        kernel_by_wildcards: dict[tuple[str, str], Kernel] = {
            ("%", "%"): lambda rows: rows.str.contains(literal, literal=True),
            ("", "%"): lambda rows: rows.str.starts_with(literal),
            ("%", ""): lambda rows: rows.str.ends_with(literal),
            ("", ""): lambda rows: rows == literal,
        }
        kernels.append(kernel_by_wildcards[simple_like[1], simple_like[3]])
    return kernels


def create_pyarrow_kernels(request: Request) -> list[Kernel]:
    if request["like"]:
        ignore_case = request["ignore_case"]
        return [lambda rows: pc.match_like(rows, request["like"], ignore_case=ignore_case)]
    return [lambda rows: pc.match_substring_regex(rows, request["regex"])]


def convert_views(values: Any) -> Any:
    """pyarrow has no kernels for views, so they are converted before the timing starts."""
    return values.cast(pa.string()) if pa.types.is_string_view(values.type) else values


def convert_to_arrow(mask: Any) -> Any:
    return mask.to_arrow() if isinstance(mask, pl.Series) else mask


def measure_kernel(
    kernel: Kernel, values: Any, keys: Any, batch_size: int, min_seconds: float
) -> tuple[float, Any]:
    """Returns the minimum time and the first batch's mask. A dictionary is matched once."""
    column = values if keys is None else keys
    batches = [column[start : start + batch_size] for start in range(0, len(column), batch_size)]
    times: list[float] = []
    while not times or sum(times) < min_seconds:
        start = time.process_time()
        match_batch = kernel if keys is None else convert_to_arrow(kernel(values)).take
        masks = [match_batch(batch) for batch in batches]
        times.append(time.process_time() - start)
    return min(times), convert_to_arrow(masks[0])


def main() -> None:
    pa.set_cpu_count(1)
    for line in sys.stdin:
        request = json.loads(line)
        with pa.OSFile(request["file"], "rb") as file:
            column, expected = pa.ipc.open_file(file).get_batch(0).columns
        values, keys = column, None
        if isinstance(column, pa.DictionaryArray):
            values, keys = column.dictionary, column.indices
        reply = []
        for kernels, peer_values in [
            (create_polars_kernels(request), pl.Series(values)),
            (create_pyarrow_kernels(request), convert_views(values)),
        ]:
            results = []
            for kernel in kernels:
                column_seconds, mask = measure_kernel(
                    kernel, peer_values, keys, len(column), request["seconds"]
                )
                batched_seconds, _ = measure_kernel(
                    kernel, peer_values, keys, request["batch_rows"], request["seconds"]
                )
                results.append(
                    {
                        "seconds": column_seconds,
                        "batched_seconds": batched_seconds,
                        "is_correct": mask.equals(expected),
                    }
                )
            # An incorrect result sorts first, so that a mismatch in any kernel is reported.
            reply.append(min(results, key=lambda result: (result["is_correct"], result["seconds"])))
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main()
