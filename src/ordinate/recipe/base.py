"""What all settings share."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict

Names = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda value: [value] if isinstance(value, str | int | float) else value),
]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)
