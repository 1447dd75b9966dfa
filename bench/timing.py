"""Measures the time and the memory of several implementations of one job."""

import os
import re
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

FLETCHGEN = Path(__file__).parent.parent / "target/release/fletchgen"
RESET_PEAK = "5"

# A benchmark does the timed work, and returns a function that reads its result untimed.
ResultReader = Callable[[], object]
Benchmark = Callable[[], ResultReader]


@dataclass
class Timing:
    """The minimum times over several runs."""

    result: object
    seconds: float = float("inf")
    cpu_seconds: float = float("inf")


def get_cpu_seconds() -> float:
    scopes = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    usages = [resource.getrusage(scope) for scope in scopes]
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def measure_interleaved(benchmarks: list[Benchmark], run_count: int) -> list[Timing]:
    """Alternates between the benchmarks, so that a load spike affects all of them equally."""
    timings = [Timing(benchmark()()) for benchmark in benchmarks]
    for _ in range(run_count):
        for benchmark, timing in zip(benchmarks, timings, strict=True):
            start, cpu_start = time.perf_counter(), get_cpu_seconds()
            benchmark()
            timing.seconds = min(timing.seconds, time.perf_counter() - start)
            timing.cpu_seconds = min(timing.cpu_seconds, get_cpu_seconds() - cpu_start)
    return timings


def run_command(*arguments: str | Path) -> ResultReader:
    """Runs a process. The result is its standard output, split at whitespace."""
    with tempfile.TemporaryFile() as output_file:
        subprocess.run(arguments, stdout=output_file, check=True, env={**os.environ, "LC_ALL": "C"})
        output_file.seek(0)
        output = output_file.read()
    return lambda: output.decode().split()


def measure_peak_mebibytes(*arguments: str | Path) -> int:
    """Uses GNU time, since a direct child's peak would include the memory of this process."""
    process = subprocess.run(
        ["time", "--format", "%M", *arguments], capture_output=True, check=True
    )
    return int(process.stderr.split()[-1]) >> 10


def measure_added_mebibytes(benchmark: Benchmark) -> int:
    """Returns the increase in this process's peak resident memory while `benchmark` runs."""

    def read_peak_kibibytes() -> int:
        [kibibytes] = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
        return int(kibibytes)

    Path("/proc/self/clear_refs").write_text(RESET_PEAK)
    initial_kibibytes = read_peak_kibibytes()
    benchmark()
    return (read_peak_kibibytes() - initial_kibibytes) >> 10
