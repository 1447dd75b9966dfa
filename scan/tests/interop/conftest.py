from functools import cache

import pytest

pytest.register_assert_rewrite("command")

from engines import ENGINES


def pytest_generate_tests(metafunc):
    """Parametrizes `engine` with each engine, and `column_name` with each of its types."""
    if "column_name" in metafunc.fixturenames:
        cases = [
            pytest.param(engine, name, id=f"{engine.name}-{name}")
            for engine in ENGINES
            for name in engine.samples
        ]
        metafunc.parametrize(("engine", "column_name"), cases)
    elif "engine" in metafunc.fixturenames:
        metafunc.parametrize("engine", ENGINES, ids=lambda engine: engine.name)


@pytest.fixture(scope="session")
def create_input(tmp_path_factory):
    """Returns a function that writes a Parquet file with one or all of an engine's types."""
    directory = tmp_path_factory.mktemp("inputs")

    @cache
    def write_file(engine, column_name, file_index):
        path = directory / f"{engine.name}-{column_name or 'all'}-{file_index}.parquet"
        engine.write_parquet(path, [column_name] if column_name else engine.samples, file_index)
        return path

    def create_file(engine, column_name=None, file_index=0):
        return write_file(engine, None if engine.shares_one_file else column_name, file_index)

    return create_file


@pytest.fixture(scope="session", autouse=True)
def close_engines():
    yield
    for engine in ENGINES:
        engine.close()
