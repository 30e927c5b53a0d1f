"""A declared setting as an option: a flag of a command, and a keyword of its function."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from inspect import Parameter
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from ordinate.errors import listed
from ordinate.settings.base import Settings

_KEYWORD = Parameter.KEYWORD_ONLY


@dataclass(frozen=True)
class Option:
    keyword: str
    section: str | None
    """The field that holds it, if it is not at the top level."""
    field: FieldInfo
    panel: str
    """Its heading in the help. An argument has none."""
    metavar: str

    @property
    def repeats(self) -> bool:
        return get_origin(self.field.annotation) is tuple

    @property
    def help(self) -> str:
        sentences = [f"{self.field.description}"]
        if choices := choices_of(self.field.annotation):
            sentences.append(f"One of {listed(choices)}.")
        if type(self.field.default) in (str, int, float):
            sentences.append(f"Default: {self.field.default}.")
        return " ".join(sentences)

    def is_among(self, names: Sequence[str]) -> bool:
        return self.keyword in names or self.section in names

    def parameter(self, annotation: Any = Parameter.empty) -> Parameter:
        default = Parameter.empty if self.field.is_required() else None
        return Parameter(self.keyword, _KEYWORD, default=default, annotation=annotation)


def options_of(kind: type[Settings], section: str | None = None) -> Iterator[Option]:
    """The settings that were declared with `flag`, those of sections included."""
    for name, field in kind.model_fields.items():
        if isinstance(field.default, Settings):
            yield from options_of(type(field.default), name)
        elif isinstance(usage := field.json_schema_extra, dict):
            yield Option(name, section, field, str(usage["panel"]), str(usage["metavar"]))


def choices_of(annotation: Any) -> list[str]:
    """The values of a `Literal`, which may be optional."""
    kinds = annotation, *get_args(annotation)
    return [value for each in kinds if get_origin(each) is Literal for value in get_args(each)]


def with_parameters[F: Callable[..., Any]](function: F, parameters: Iterable[Parameter]) -> F:
    """Show these parameters in place of a function's `**options`, unless it names them itself."""
    signature = inspect.signature(function)
    own = {name: p for name, p in signature.parameters.items() if p.kind is not p.VAR_KEYWORD}
    more = [each for each in parameters if each.name not in own]
    every = sorted([*more, *own.values()], key=lambda each: each.kind)
    function.__dict__["__signature__"] = signature.replace(parameters=every)
    return function


def takes[F: Callable[..., Any]](options: Mapping[str, Option]) -> Callable[[F], F]:
    """Put keywords into a function's signature and docstring, for `help` and for notebooks."""

    def decorate(function: F) -> F:
        lines = [f"{name}: {each.help}" for name, each in options.items()]
        function.__doc__ = "\n".join([inspect.getdoc(function) or "", "", *lines])
        return with_parameters(function, [each.parameter() for each in options.values()])

    return decorate
