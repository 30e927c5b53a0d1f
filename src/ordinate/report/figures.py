"""Figures as the API returns them."""

from collections.abc import Callable, Mapping
from typing import Any


class Figures(dict[str, Any]):
    """A dict of what a command prints with `--json`, which shows itself as that command's table."""

    def __init__(self, figures: Mapping[str, Any], table: Callable[["Figures"], str]) -> None:
        super().__init__(figures)
        self._table = table

    def __repr__(self) -> str:
        return self._table(self)
