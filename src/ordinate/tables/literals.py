"""Lists and objects that were saved as text: as JSON, or as Python and numpy print them."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

_TOKEN = re.compile(
    r"""array\(|(?:,\s*dtype=[^)]*)?\)|(?P<kept>"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|[\w.+-]+|\S)"""
)
"""What is not kept is numpy's wrapping of an array inside another value."""


def structure_in(value: Any) -> Any:
    """Anything else stays as it is.

    >>> structure_in("[4, 5]"), structure_in("[sic]"), structure_in("['1' '2' nan]")
    ([4, 5], '[sic]', ['1', '2', None])
    >>> structure_in("[{'a': array([1, 2], dtype=int32)}\\n {'a': None}]")
    [{'a': [1, 2]}, {'a': None}]
    """
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        for read in (json.loads, _as_printed):
            with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
                if isinstance(found := read(value), list | dict):
                    return found
    return value


def _as_printed(text: str) -> Any:
    """numpy puts no commas between items, and Python would join strings that have none."""
    tokens = ["["]
    for token in filter(None, _TOKEN.findall(text)):
        if tokens[-1] not in "[{,:" and token not in "]},:":
            tokens.append(",")
        tokens.append("None" if token == "nan" else token)
    return ast.literal_eval("".join(tokens[1:]))
