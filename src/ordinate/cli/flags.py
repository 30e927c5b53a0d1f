"""A request's options as a command's flags."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

import typer

from ordinate.errors import flag_of
from ordinate.settings.options import Option, with_parameters
from ordinate.settings.requests import Request

_PANELS = "Inputs", "Events", "Ratings", "Folds", "Method", "Output", "Server", "Machine", "Reading"
"""In the order of the help, which starts with whatever is required."""


def typer_flag(panel: str, metavar: str | None, text: str, *names: str) -> Any:
    return typer.Option(
        *names, metavar=metavar, help=text, rich_help_panel=panel, show_default=False
    )


def positional(metavar: str, text: str) -> Any:
    return typer.Argument(metavar=metavar, help=text, show_default=False)


def flags_of[F: Callable[..., Any]](request: type[Request], *keywords: str) -> Callable[[F], F]:
    """Offer a request's options, or only some, in place of a command's `**options`."""
    options = [each for name, each in request.options().items() if name in keywords or not keywords]
    options.sort(key=lambda each: each.section is not None)
    options.sort(key=lambda each: -1 if each.field.is_required() else _PANELS.index(each.panel))
    return partial(with_parameters, parameters=[each.parameter(_typed(each)) for each in options])


def _typed(option: Option) -> Any:
    """Values stay text, since the request checks and converts them."""
    kind: Any = list[str] if option.repeats else str
    if not option.panel:
        return Annotated[kind, positional(option.metavar, option.help)]
    name = flag_of(option.keyword)
    if not option.metavar:
        kind = bool
        name = f"{name}/--no-{name[2:]}" if option.field.default is None else name
    text = f"{option.help} Repeats." if option.repeats else option.help
    return Annotated[kind | None, typer_flag(option.panel, option.metavar or None, text, name)]
