"""Settings for rating new rows. They belong to one call, and to no recipe."""

from typing import Any

from pydantic import Field

from ordinate.recipe.base import Names
from ordinate.recipe.data import AsOf, Reading


class Output(Reading):
    events: Any = None
    as_of: AsOf = None
    id: str | None = None
    keep: Names = ()
    ratings_only: bool = False
    interval: float | None = Field(None, gt=0, lt=1, description="The share to cover, such as 0.9.")
    flags: bool = Field(default_factory=lambda given: not given.get("ratings_only"))
