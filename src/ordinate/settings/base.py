"""What all settings share: how one is declared, and how a mistake in one is worded."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Self, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from ordinate.errors import OrdinateError, flag_of, listed, quoted, suggestion


def flag(panel: str, metavar: str, text: str, default: Any = None, **limits: Any) -> Any:
    """Declare a setting that is also a flag and a keyword. A `default` of ... makes it required.

    `panel` is its heading in the command's help, and `limits` are as in pydantic's `Field`.
    """
    usage: dict[str, Any] = {"panel": panel, "metavar": metavar}
    return Field(default, description=text, json_schema_extra=usage, **limits)


def argument(metavar: str, text: str) -> Any:
    """Declare a setting that a command takes by its place."""
    return flag("", metavar, text, ...)


OR_ONE = BeforeValidator(lambda value: [value] if isinstance(value, str | int | float) else value)
"""Lets one value stand for a list of one."""

OR_SEVERAL = BeforeValidator(lambda v: ",".join(map(str, v)) if isinstance(v, list | tuple) else v)
"""Lets a list of columns stand for `A,B`."""

Names = Annotated[tuple[str, ...], OR_ONE]


class Settings(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", coerce_numbers_to_str=True, defer_build=True
    )

    @classmethod
    def checked(cls, settings: Mapping[str, Any], file: str = "") -> Self:
        """Validate the contents of a file or, with no `file`, flags."""
        try:
            return cls.model_validate(settings)
        except ValidationError as invalid:
            raise OrdinateError(_explained(invalid.errors()[0], cls, file)) from None

    def changed(self, **settings: Any) -> Self:
        return self.model_copy(update=settings)

    def overridden_by(self, other: Settings) -> Self:
        """With each of its settings that was given in `other`, section by section."""
        changes = {}
        for name in other.model_fields_set & type(self).model_fields.keys():
            own = getattr(self, name)
            given = getattr(other, name)
            changes[name] = own.overridden_by(given) if isinstance(own, Settings) else given
        return self.changed(**changes)


def _explained(error: ErrorDetails, kind: type[Settings], file: str) -> str:
    """Where the mistake lies, and what it is."""
    sections = list(_sections(kind))
    # Sections share some names, and the one that the error lies in must have the last word.
    ranked = sorted(sections, key=lambda s: s is kind or s.__name__.lower() in error["loc"])
    fields = {name: field for each in ranked for name, field in each.model_fields.items()}
    is_unknown = error["type"] == "extra_forbidden"
    # The location also names the branches of unions, which mean nothing to a user.
    path = [step for step in error["loc"] if isinstance(step, int) or step in fields]
    names = [step for step in (error["loc"] if is_unknown else path) if isinstance(step, str)]
    name = names[-1] if names else ""
    steps = [str(step + 1) if isinstance(step, int) else step for step in path]
    place = f"{file}, {'.'.join(dict.fromkeys([*steps, name]))}" if file else flag_of(name)
    if not is_unknown:
        return f"{place}: {_wrong_value(error, name, fields.get(name))}"
    if name not in fields:
        return f"{place}: there is no such setting.\n{suggestion(name, fields)}"
    homes = dict.fromkeys(each.__name__.lower() for each in sections if name in each.model_fields)
    return f"{place}: this setting does not belong here.\nIt is a setting of: {listed(homes)}."


def _wrong_value(error: ErrorDetails, name: str, field: FieldInfo | None) -> str:
    if error["type"] in ("literal_error", "union_tag_invalid"):
        context = error["ctx"]
        given = context.get("tag", error["input"])
        known = re.findall(r"'(.*?)'", context.get("expected_tags") or context["expected"])
        return f"{quoted(given)} is not allowed.\n{suggestion(str(given), known)}"
    meaning = f" {name}: {field.description}" if field and field.description else ""
    if error["type"] == "missing":
        return f"this is required.\nAdd it.{meaning}"
    why = error["msg"].removeprefix("Value error, ")
    why = "It has none of the allowed forms" if "pattern" in error["type"] else why
    return f"{quoted(error['input'])} is not allowed.\n{why}.{meaning}"


def _sections(annotation: Any) -> Iterator[type[Settings]]:
    """Every kind of settings that a type holds, however deep."""
    inner = get_args(annotation)
    if isinstance(annotation, type) and issubclass(annotation, Settings):
        yield annotation
        inner = tuple(field.annotation for field in annotation.model_fields.values())
    for each in inner:
        yield from _sections(each)
