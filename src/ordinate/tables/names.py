"""How the names that users type are matched with those in their files."""

import re
import unicodedata
from collections.abc import Sequence
from fnmatch import fnmatchcase


def plain(name: str) -> str:
    """A name without the differences that people do not mean: case, padding, Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).lstrip("'")


def plain_label(value: str) -> str:
    """A category or a level, also without the full stop that people type after a word."""
    return re.sub(r"(?<=[^\W\d])\.$", "", plain(value))


def is_glob(name: str) -> bool:
    return not set(name).isdisjoint("*?[")


def matching(pattern: str, names: Sequence[str]) -> list[str]:
    exact = [name for name in names if plain(name) == plain(pattern)]
    return exact or [name for name in names if fnmatchcase(plain(name), plain(pattern))]


def asks_for(name: str, header: str) -> bool:
    """Whether a plain name or glob means a plain header, or a field in that column."""
    return f"{name}.".startswith(f"{header}.") or fnmatchcase(header, name)
