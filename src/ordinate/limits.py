"""The largest inputs that Ordinate accepts. docs/tables.md explains each."""

from ordinate.errors import OrdinateError

RATED_ROWS = 10_000_000
TEXT_CHARACTERS = 50_000_000
TARGETS = 1_000
TASKS = 1_000
LEVELS = 1_001
SUBGROUPS = 200
EXPLAINED_ROWS = 1_000
EVENTS = 500_000_000
EVENTS_OF_ONE = 1_000_000


def refuse_over(limit: int, count: int, what: str, remedy: str) -> None:
    if count > limit:
        raise OrdinateError(f"{what}: {count:,} is over the limit of {limit:,}.\n{remedy}")
