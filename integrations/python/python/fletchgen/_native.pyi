from os import PathLike
from typing import final

__version__: str

class PatternError(ValueError): ...
class UnsupportedPatternError(PatternError): ...

@final
class Array:
    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]: ...
    def __len__(self) -> int: ...

@final
class Matcher:
    def __new__(
        cls,
        patterns: list[str],
        syntax: str,
        dialect: str,
        mode: str,
        ignore_case: bool,
        escape: str,
        backend: str,
        kernel: str | PathLike[str] | None,
        threads: int | None,
    ) -> Matcher: ...
    @property
    def backend(self) -> str: ...
    def masks(self, column: object) -> list[Array]: ...
    def indices(self, column: object) -> Array: ...
