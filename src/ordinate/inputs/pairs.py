"""The two sides of a pair. Each is read as a row of its own, so no model can tell which it is."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations

from ordinate.errors import listed, quoted
from ordinate.inputs.inputs import Pairing, Schema
from ordinate.progress import note
from ordinate.ratings.verdicts import Verdicts
from ordinate.tables.table import Table


def pairing_of(table: Table, verdicts: Verdicts, features: Sequence[str] = ()) -> Pairing:
    """Settle which features are a judge's verdicts, and which have a column for each side."""
    judges = tuple(name for name in features if verdicts.are_in(table, name))
    others = [name for name in features if name not in judges]
    twins = tuple(each for each in permutations(others, 2) if verdicts.is_of_both_sides(*each))
    if judges:
        note(f"Read as a judge's verdicts: {listed(map(quoted, judges))}.")
    for first, second in twins:
        note(f"{quoted(first)} and {quoted(second)} are one feature, of each side.")
    if shared := [name for name in others if not any(name in each for each in twins)]:
        note(
            f"{listed(map(quoted, shared))}: the same for both sides, so it can be only context. "
            "A feature of each side has two columns, named like score_a and score_b."
        )
    return Pairing(verdicts, twins, judges)


def of_each_side(schema: Schema) -> list[Schema]:
    """As schemas of single texts."""
    assert schema.pair
    first, second = schema.pair.verdicts.pair
    names = dict([(first, second), *schema.pair.twins])

    def mirrored(columns: Sequence[str]) -> tuple[str, ...]:
        return tuple(names.get(each, each) for each in columns)

    own = replace(schema, pair=None)
    if schema.pair.is_alone:
        return [own]
    rival = replace(
        own,
        texts=mirrored(own.texts),
        numbers=mirrored(own.numbers),
        categories=mirrored(own.categories),
        transcripts=mirrored(own.transcripts or ()),
    )
    return [own, rival]
