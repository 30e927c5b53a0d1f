"""What a user may give as a table."""

import os
from typing import Any, Protocol


class Frame(Protocol):
    """A polars or pandas data frame."""

    @property
    def columns(self) -> Any: ...


StrPath = str | os.PathLike[str]
Source = StrPath | Frame
"""A table: the path of a file, or a frame."""
