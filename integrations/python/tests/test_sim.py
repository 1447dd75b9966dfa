"""Filters on the simulated kernel."""

import pyarrow as pa
import pytest
from test_columns import CORRUPT_COLUMNS, generate_rows

from fletchgen import Filter


@pytest.fixture(scope="module")
def simulated_filter():
    return Filter("hit$", backend="sim")


@pytest.mark.parametrize("data_type", [pa.string(), pa.string_view()], ids=str)
def test_simulated_kernel_matches_cpu(simulated_filter, data_type):
    array = pa.array(generate_rows(300), data_type)
    column = pa.chunked_array([array[3:70], array[70:]])
    cpu_filter = Filter("hit$", backend="cpu")
    assert simulated_filter.backend == "sim"
    assert pa.array(simulated_filter.mask(column)) == pa.array(cpu_filter.mask(column))
    assert pa.array(simulated_filter.indices(column)) == pa.array(cpu_filter.indices(column))


@pytest.mark.parametrize("corruption", CORRUPT_COLUMNS)
def test_corrupt_column_is_rejected(simulated_filter, corruption):
    with pytest.raises(ValueError, match="corrupt"):
        simulated_filter.mask(CORRUPT_COLUMNS[corruption]())


def test_kernel_directory_is_read_from_environment(monkeypatch, tmp_path):
    monkeypatch.setenv("FLETCHGEN_KERNEL", str(tmp_path / "no-kernel"))
    with pytest.raises(ValueError, match="no-kernel"):
        Filter("hit$", backend="sim")
