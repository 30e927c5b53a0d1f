"""Lengths of time, as people type them."""

import re
from datetime import timedelta
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

_SECONDS = {"d": 86_400, "h": 3600, "min": 60, "s": 1}
_WORDS = {"day": "d", "hour": "h", "minute": "min", "m": "min", "second": "s"}
_UNITS = {"w": 604_800, "week": 604_800} | _SECONDS | {w: _SECONDS[u] for w, u in _WORDS.items()}
_UNIT = "|".join(sorted(_UNITS, key=len, reverse=True))
_PART = rf"(\d+(?:\.\d+)?)\s*({_UNIT})(?:(?<=[a-z]{{3}})s)?\s*"


def seconds_in(text: str) -> float:
    """0 where it is no length of time.

    >>> seconds_in("1h30m"), seconds_in("2 weeks"), seconds_in("7"), seconds_in("5ms")
    (5400.0, 1209600.0, 0, 0)
    """
    text = text.lower().strip()
    parts = re.findall(_PART, text) if re.fullmatch(f"({_PART})+", text) else []
    return sum(float(amount) * _UNITS[unit] for amount, unit in parts)


def multiples(step: int, count: int) -> tuple[str, ...]:
    """Names for the multiples of so many seconds, all in one unit.

    >>> multiples(43_200, 3)
    ('12h', '24h', '36h')
    """
    unit, size = next((unit, size) for unit, size in _SECONDS.items() if not step % size)
    return tuple(f"{times * step // size}{unit}" for times in range(1, count + 1))


def _checked(text: str | None) -> str | None:
    if text is not None and re.search(r"\d\s*m\b", text.lower()):
        raise ValueError("m could be months or minutes; write 30d or 30min")
    if text is not None and not 1 <= seconds_in(text) < 1e10:
        raise ValueError("it is no length of time, such as 7d, 2w, 12h or 30min")
    return text


Duration = Annotated[
    str | None,
    BeforeValidator(lambda v: f"{v.total_seconds():.0f}s" if isinstance(v, timedelta) else v),
    AfterValidator(_checked),
]
