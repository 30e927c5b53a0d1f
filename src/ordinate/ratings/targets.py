"""Target specs: a column, a range, a glob, or several raters' columns under one name."""

import re
from collections.abc import Callable, Sequence

from ordinate import limits
from ordinate.errors import OrdinateError, listed, quoted, suggestion
from ordinate.settings.sections import Columns
from ordinate.tables.names import matching, plain
from ordinate.tables.table import Table


def names_in(specs: Sequence[str]) -> list[str]:
    """The column names and globs that specs may mention, for finding a table's header."""
    parts = (part.strip() for spec in specs for part in (spec, *re.split(r"=|,|\.\.", spec)))
    return list(dict.fromkeys(filter(None, parts)))


def expected_columns(columns: Columns, predictions: Sequence[str] = ()) -> list[str]:
    """`predictions` are the specs of `--prediction`."""
    single = columns.rater, columns.criterion, *columns.of_a_history()
    specs = *columns.targets, columns.id or ""
    return [*names_in(specs), *columns.of_an_item(), *filter(None, single), *names_in(predictions)]


def expected_of_a_scorer(columns: Columns, predictions: Sequence[str] = ()) -> list[str]:
    """Its table need not have a pair's texts, and their names may be its verdicts."""
    return expected_columns(columns.changed(pair=None), predictions)


def expand_targets(specs: Sequence[str], table: Table) -> dict[str, list[str]]:
    """Each target's name, and the columns that hold its ratings."""
    targets: dict[str, list[str]] = {}
    for spec in specs:
        name, equals, columns = (part.strip() for part in spec.partition("="))
        if equals and name and not table.find(spec):
            raters = [column for part in columns.split(",") for column in _columns(part, table)]
            found = {name: list(dict.fromkeys(raters))}
        else:
            found = {column: [column] for column in _columns(spec, table)}
        for target, raters in found.items():
            if targets.setdefault(target, raters) != raters:
                raise OrdinateError(f"Two targets are named {quoted(target)}.\nRename one.")
    if not targets:
        raise OrdinateError("There is no target.\nName the column of ratings with --target.")
    limits.refuse_over(limits.TARGETS, len(targets), "Targets", "Fit them in several runs.")
    return targets


def one_target(targets: dict[str, list[str]]) -> list[str]:
    """The columns of ratings in a table that has a row for each criterion."""
    if len(targets) > 1:
        raise OrdinateError(
            f"With --criterion, --target names one column of ratings, and not {listed(targets)}.\n"
            "Give one or, for several raters' columns, --target=NAME=A,B."
        )
    return next(iter(targets.values()))


def declared_levels[T](
    specs: Sequence[str], targets: Sequence[str], read: Callable[[str], T], flag: str = "--levels"
) -> dict[str, T]:
    """Read `--levels [TARGET=]LEVELS`, or a flag like it. One that names a target wins."""
    for_all: dict[str, T] = {}
    named: dict[str, T] = {}
    for spec in specs:
        name, equals, levels = spec.partition("=")
        chosen = matching(name, targets) if equals else []
        if chosen:
            if sum(plain(each.partition("=")[0]) == plain(name) for each in specs) > 1:
                raise OrdinateError(f"{flag} is given twice for {quoted(name)}.\nGive it once.")
            named |= dict.fromkeys(chosen, read(levels))
        elif equals and "," not in name and "=" not in levels:
            raise OrdinateError(
                f"{flag} {spec}: {quoted(name)} is not a target.\n{suggestion(name, targets)}"
            )
        elif for_all:
            raise OrdinateError(
                f"{flag} is given twice for all targets.\nSay whose each is: {flag}=TARGET={spec}."
            )
        else:
            for_all = dict.fromkeys(targets, read(spec))
    return for_all | named


def _columns(spec: str, table: Table) -> list[str]:
    headers = table.frame.columns
    if header := table.find(spec):
        return [header]
    if ".." in spec:
        first, last = (headers.index(table.column(end)) for end in spec.split("..", 1))
        if {headers[first], headers[last]} & set(table.fields):
            raise OrdinateError(
                f"The range {quoted(spec)} is of nested fields, which have no order.\n"
                "Give --target each of them, or a glob."
            )
        if first > last:
            raise OrdinateError(
                f"The range {quoted(spec)} runs backwards in {table.name}.\nSwap its two ends."
            )
        return headers[first : last + 1]
    if found := matching(spec, headers):
        return found
    if "," in spec:
        raise OrdinateError(
            f"{table.name} has no column {quoted(spec)}.\nGive --target each target apart, or "
            f"write --target={quoted('NAME=' + spec, 500)} for several raters of one."
        )
    return [table.column(spec)]
