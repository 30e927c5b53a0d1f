"""What a user may give as a table."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Protocol


class Frame(Protocol):
    """A polars or pandas data frame."""

    @property
    def columns(self) -> Any: ...


StrPath = str | os.PathLike[str]
Source = StrPath | Frame | Mapping[str, Any] | Sequence[Any]
"""A table: a file, a folder, a glob, a frame, a dict of columns, or a list of rows or of tables."""

STANDARD_STREAM = "-"


def tables_in(source: Source) -> Sequence[Source]:
    """Those in a tuple or a list. Anything else, such as a list of rows, is one table."""
    match source:
        case list([Mapping(), *_]):
            return [source]
        case list() | tuple() if source:
            return source
    return [source]
