"""Texts and chats that a Python program gives a model with no table around them."""

import glob
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ordinate.errors import OrdinateError, listed
from ordinate.io.formats.registry import READABLE, format_of
from ordinate.io.frames import is_list
from ordinate.sources import Source
from ordinate.tables.transcripts import is_transcript

_LIKE_A_PATH = re.compile(r"\S*([/\\]\S*|\.[A-Za-z]\w{1,7})")


def as_table(given: Any, columns: Sequence[str]) -> Source:
    """Anything that is a table already stays as it is. In a list, a string is always a text."""
    is_chat = is_transcript(given) and not set(columns) <= given[0].keys()
    if is_chat or (isinstance(given, str) and not _is_a_path(given)):
        values = [given]
    elif is_list(given) and not (len(given) and _is_a_row_or_table(next(iter(given)))):
        values = given
    else:
        return given.tolist() if hasattr(given, "tolist") else given
    if not len(values):
        return {name: [] for name in columns}
    if len(columns) > 1:
        raise OrdinateError(
            f"The model reads {listed(columns)}, and was given a text with no name.\n"
            "Give a dict of those, a list of such dicts, a frame, or the path of a table."
        )
    return {columns[0]: values}


def _is_a_row_or_table(value: object) -> bool:
    return isinstance(value, Mapping | os.PathLike) or hasattr(value, "columns")


def _is_a_path(text: str) -> bool:
    """Or looks like one, so that a mistyped path is an error, and is never rated."""
    if "\n" in text or not text.strip():
        return False
    path = Path(text)
    is_table = format_of(path, READABLE) or path.suffix.lower() == ".docx"
    is_glob = glob.has_magic(path.name) and len(path.parts) > 1 and path.parent.is_dir()
    return bool(is_table or is_glob or _LIKE_A_PATH.fullmatch(text) or path.exists())
