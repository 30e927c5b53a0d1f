"""Which of a table's text columns something reads."""

from typing import Literal

from pydantic import PositiveInt

from ordinate.errors import OrdinateError
from ordinate.inputs.inputs import Schema

Places = tuple[PositiveInt, ...]
View = Literal["all", "context", "last"] | Places
VIEWS = '"all", "context" (all but the last), "last", or places such as [1, 2].'


def view_columns(view: View, schema: Schema) -> tuple[int, ...]:
    """The places, from 0, of the text columns in a view."""
    columns = tuple(range(len(schema.texts)))
    if isinstance(view, str):
        last = columns[-1:]
        return {"all": schema.contexts + last, "context": schema.contexts, "last": last}[view]
    if max(view, default=0) > len(columns):
        raise OrdinateError(
            f"The recipe reads text column {max(view)}, and {len(columns)} are given.\n"
            "Give --text each of them, in order."
        )
    return tuple(place - 1 for place in view)


def as_places(view: View, schema: Schema) -> Places:
    """Counted from 1, as a recipe does. Views that come to the same thing are then equal."""
    return tuple(column + 1 for column in view_columns(view, schema))
