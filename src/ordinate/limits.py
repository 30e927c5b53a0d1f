"""The sizes of input that Ordinate accepts. docs/tables.md explains each."""

from ordinate.errors import OrdinateError

LEAST_RATED_ROWS = 10
RATED_ROWS = 10_000_000
TEXT_CHARACTERS = 50_000_000
TARGETS = 1_000
TASKS = 1_000
LEVELS = 1_001
LEVELS_WITH_CHANCES = 101
MOMENTS = 200
COHORTS = 50
SUBGROUPS = 200
EXPLAINED_ROWS = 1_000
EVENTS = 500_000_000
EVENTS_OF_ONE = 1_000_000
COLUMNS = 10_000
UNPACKED_BYTES = 250_000_000
SWELLING = 200
"""Past `UNPACKED_BYTES`, a compressed file may grow to only so many times its size."""


def refuse_over(limit: int, count: int, what: str, remedy: str) -> None:
    if count > limit:
        raise OrdinateError(f"{what}: {count:,} is over the limit of {limit:,}.\n{remedy}")


def refuse_swelling(name: str, packed: int, unpacked: int) -> None:
    """A few compressed bytes can stand for more than any memory holds."""
    if unpacked > (limit := max(UNPACKED_BYTES, SWELLING * packed)):
        raise OrdinateError(
            f"{name} swells past the limit of {limit:,} bytes when it is unpacked.\n"
            "If it is what you meant to give, unpack or split it first."
        )
