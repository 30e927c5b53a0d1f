"""What all settings share."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from ordinate.errors import OrdinateError, quoted, suggestion

Names = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda value: [value] if isinstance(value, str | int | float) else value),
]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    @classmethod
    def checked(cls, settings: Mapping[str, Any], file: str = "") -> Self:
        """Validate the contents of a file or, with no `file`, flags."""
        try:
            return cls.model_validate(settings)
        except ValidationError as invalid:
            error = invalid.errors()[0]
        # Sections share some names, and the one that the error lies in must have the last word.
        kinds = sorted(
            _sections(Settings),
            key=lambda kind: kind is cls or kind.__name__.lower() in error["loc"],
        )
        fields = {name: field for kind in kinds for name, field in kind.model_fields.items()}
        unknown = error["type"] == "extra_forbidden"
        # The location also names the branches of unions, which mean nothing to a user.
        path = [part for part in error["loc"] if isinstance(part, int) or part in fields]
        name = (
            str(error["loc"][-1])
            if unknown
            else next((p for p in path[::-1] if isinstance(p, str)), "")
        )
        steps = [str(part + 1) if isinstance(part, int) else part for part in path]
        place = (
            f"{file}, {'.'.join(dict.fromkeys([*steps, name]))}"
            if file
            else f"--{name.replace('_', '-').replace('targets', 'target')}"
        )
        if unknown and name in fields:
            homes = (
                kind.__name__.lower() for kind in _sections(Settings) if name in kind.model_fields
            )
            problem = f"this setting does not belong here.\nIt is a {next(homes)} setting."
        elif unknown:
            known = list(fields if file else cls.model_fields)
            problem = f"there is no such setting.\n{suggestion(name, known)}"
        elif error["type"] in ("literal_error", "union_tag_invalid"):
            context = error["ctx"]
            given = context.get("tag", error["input"])
            known = re.findall(r"'(.*?)'", context.get("expected_tags") or context["expected"])
            problem = f"{quoted(given)} is not allowed.\n{suggestion(str(given), known)}"
        else:
            meaning = (
                f" {name}: {fields[name].description}"
                if name in fields and fields[name].description
                else ""
            )
            why = error["msg"].removeprefix("Value error, ")
            why = "It has none of the allowed forms" if "pattern" in error["type"] else why
            problem = f"{quoted(error['input'])} is not allowed.\n{why}.{meaning}"
        raise OrdinateError(f"{place}: {problem}")


def _sections(kind: type[Settings]) -> Iterator[type[Settings]]:
    for section in kind.__subclasses__():
        yield section
        yield from _sections(section)
