"""The error that a user can put right, and help for wording it."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice

_QUOTED = r'"[^"\n]*"'
_VALUE = rf"=(?P<value>{_QUOTED}|\S*[^\s.,;])"
_FLAG = re.compile(rf"{_QUOTED}|`.*?`|(?<![^\s(])--(?P<name>[a-z][a-z-]*+)(?:{_VALUE}|(?!\.?\w))")
"""A flag with any value. It also matches whatever is quoted, so that this is passed over."""


class OrdinateError(ValueError):
    """A mistake in the input or the settings. The message gives the cause and the remedy.

    A message is written with flags, and shown with keywords unless a command asks for the flags.

    >>> error = OrdinateError('"--a" is no id. Add --as-of, or use --device=cpu.')
    >>> print(error)
    "--a" is no id. Add `as_of`, or use device="cpu".
    >>> print(error.with_flags())
    "--a" is no id. Add --as-of, or use --device cpu.
    """

    def __str__(self) -> str:
        return _FLAG.sub(_as_keyword, super().__str__())

    def with_flags(self) -> str:
        return _FLAG.sub(_as_flag, super().__str__())


def is_out_of_memory(error: Exception) -> bool:
    """torch and ONNX Runtime raise no `MemoryError`, and say so only in words."""
    words = "out of memory|can't allocate memory|Failed to allocate memory|bad.alloc"
    return isinstance(error, MemoryError) or bool(re.search(words, str(error)))


def flag_of(keyword: str) -> str:
    return "--target" if keyword == "targets" else f"--{keyword.replace('_', '-')}"


def _as_flag(match: re.Match[str]) -> str:
    if not (value := match["value"]):
        return match[0]
    return f"--{match['name']} " + (value if " " in value else value.strip('"'))


def _as_keyword(match: re.Match[str]) -> str:
    if not match["name"]:
        return match[0]
    keyword = "targets" if match["name"] == "target" else match["name"].replace("-", "_")
    value = (match["value"] or "").strip('"')
    return f'{keyword}="{value}"' if value else f"`{keyword}`"


def listed(names: Iterable[object], most: int = 12, separator: str = ", ") -> str:
    """Join names for a message, cutting a long list short."""
    shown = [str(name) for name in islice(names, most + 1)]
    return separator.join(shown[:most]) + (f"{separator}..." if len(shown) > most else "")


def quoted(value: object, most: int = 60) -> str:
    """A user's value on one line, with no control characters to reach a terminal."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(value)[: most + 1])
    return f'"{text[:most]}..."' if len(text) > most else f'"{text}"'


def suggestion(name: str, known: Iterable[str]) -> str:
    """Offer the nearest known name or, where none is near, all of them."""
    by_lower_case = {each.casefold(): each for each in known}
    nearest = get_close_matches(name.casefold(), by_lower_case, n=1)
    if nearest:
        return f"Did you mean {quoted(by_lower_case[nearest[0]])}?"
    choices = listed(by_lower_case.values(), most=40)
    return f"Choose from: {choices}." if choices else "Add it."
