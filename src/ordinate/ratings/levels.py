"""From cells to ratings: declared levels, and words with an evident order."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import polars as pl

from ordinate import limits
from ordinate.arrays import Floats, Ints, Mask
from ordinate.errors import OrdinateError, listed, quoted
from ordinate.ratings.marks import DASHES, check_units, read_marks, refuse_unreadable
from ordinate.scale import Scale
from ordinate.tables.fields import paths_in
from ordinate.tables.missing_codes import refuse_cells, strays
from ordinate.tables.names import plain_label
from ordinate.tables.spelling import to_numbers
from ordinate.tables.table import EMPTY_WORDS, Table

_SHOW_A_SCALE = 15
"""The rows that a task needs for its own ratings to say what is a rating there."""
_NO_RATING = *EMPTY_WORDS, *DASHES
_STRAYS = 0.1
_WORDS_OF_A_SENTENCE = 3

_NUMBER = r"[+-]?\d+(?:\.\d+)?"
_RANGE = re.compile(rf"({_NUMBER})\s*\.\.\s*({_NUMBER})(?:\s*:\s*({_NUMBER}))?")
_NUMBERED = re.compile(rf"({_NUMBER})(?:(?:\s*[-\u2013\u2014=:.)(]\s*|\s+)[^\W\d]|$)")
_GIVEN_NUMBER = re.compile(rf"(\D.*?)\s*=\s*({_NUMBER})")
_LABELLED = rf"^({_NUMBER})\s*[-\u2013\u2014=:(]\s*\p{{L}}\D*$"
_NO_ANSWER = r"(?i)^\d+\W+(n/?a|not applicable|do ?n.t know|no (answer|opinion)|prefer not.*)\W*$"
_NOT_ALWAYS_OFFERED = {
    "merit",
    "partially correct",
    "neutral",
    "neither agree nor disagree",
    "very good",
    "somewhat disagree",
    "somewhat agree",
    *("u", "g", "e", "d-", "d+", "c-", "c+", "b-", "b+", "a-", "a+", "a*"),
}
"""Many scales lack these words, so they keep no place unless somebody used them."""
_EVIDENT_ORDERS = [
    order.split(",")
    for order in (
        "no,yes",
        "false,true",
        "fail,pass,merit,distinction",
        "incorrect,partially correct,correct",
        "negative,neutral,positive",
        "very low,low,medium,high,very high",
        "very poor,poor,fair,good,very good,excellent",
        "u,g,f,e,d-,d,d+,c-,c,c+,b-,b,b+,a-,a,a+,a*",
        "never,rarely,sometimes,often,always",
        "strongly disagree,disagree,somewhat disagree,neutral,neither agree nor disagree,"
        "somewhat agree,agree,strongly agree",
    )
]


def declared_scale(spec: str) -> Scale:
    """Read `poor,fair,good`, `poor=1,fair=2`, `1,2,4` or `1..5:0.5`."""
    if match := _RANGE.fullmatch(spec.strip()):
        low, high, step = (float(number or 1) for number in match.groups())
        steps = (high - low) / step if step > 0 else 0
        if steps < 1 or abs(steps - round(steps)) > 1e-6:
            raise OrdinateError(
                f"--levels {spec}: the steps do not lead from the first number up to the last.\n"
                "Write it like 1..5 or 1..5:0.5."
            )
        limits.refuse_over(limits.LEVELS, round(steps) + 1, "Levels", "Use a larger step.")
        return Scale.of_levels(np.linspace(low, high, round(steps) + 1))
    names = [name.strip() for name in spec.split(",")]
    if len(names) < 2 or not all(names) or len(set(map(plain_label, names))) < len(names):
        raise OrdinateError(
            f"--levels {spec} must name two or more different levels, lowest first.\n"
            "Write it like poor,fair,good or 1..5:0.5."
        )
    numbers = to_numbers(pl.Series(names))
    if not numbers.has_nulls() and numbers.is_unique().all():
        return Scale.of_levels(numbers.sort().to_numpy())
    return _given_numbers(names) or _numbered(names) or _named(names)


def read_ratings(
    table: Table, columns: Sequence[str], scale: Scale | None, task: Ints
) -> tuple[Floats, Scale | None]:
    """One target's ratings, [rows, raters], and its scale if that is declared or has names."""
    if scale is None:
        said = [table.cells(name).str.contains(_NO_ANSWER).fill_null(False) for name in columns]
        remedy = "Name the whole cell with --missing, or declare the scale with --levels."
        refuse_cells(table, columns, np.column_stack(said), "seems to be no rating", remedy)
        scale = _evident_scale(table, columns)
    if scale is not None and scale.names:
        return np.column_stack([read_names(table, name, scale) for name in columns]), scale
    ratings = read_numbers(table, columns, task)
    if scale is not None:
        outside = np.abs(scale.snap(ratings) - ratings) > 1e-6 * scale.span
        problem = f"is not one of {listed(f'{level:g}' for level in scale.levels)}"
        remedy = "Correct the cell, change --levels, or name the value with --missing."
        refuse_cells(table, columns, outside, problem, remedy)
    return ratings, scale


def read_numbers(table: Table, columns: Sequence[str], task: Ints) -> Floats:
    """[rows, columns]"""
    numbers = np.column_stack([_numbers(table, name) for name in columns])
    check_units(table, columns, numbers, task)
    return numbers


def _numbers(table: Table, column: str) -> Floats:
    """Surveys often label only some levels: "1 - poor", 2, 3, 4, "5 - excellent"."""
    numbers, other = read_marks(table, column)
    if other.any():
        numbers = np.where(other, to_numbers(table.cells(column).str.extract(_LABELLED)), numbers)
    if (unread := other & np.isnan(numbers)).any():
        refuse_unreadable(table, column, unread, table.not_a_number(unread, column))
    return numbers


def read_names(table: Table, column: str, scale: Scale) -> Floats:
    values = dict.fromkeys(_NO_RATING, np.nan)
    values.update(zip(map(_label, scale.names), scale.levels, strict=True))
    cells = table.cells(column)
    known = {cell: values.get(_label(cell)) for cell in cells.drop_nulls().unique()}
    ratings = cells.replace_strict(known, default=None, return_dtype=pl.Float64)
    unknown = (ratings.is_null() & cells.is_not_null()).to_numpy()
    if unknown.any():
        remedy = "Correct the cell, or name every level with --levels."
        error = table.mistake(unknown, column, f"is not one of {listed(scale.names)}", remedy)
        refuse_unreadable(table, column, unknown, error)
    return ratings.to_numpy()


def refuse_non_ratings(
    table: Table, columns: Sequence[str], ratings: Floats, task: Ints | None = None
) -> None:
    """Refuse codes and slips among ratings, [rows, columns], whose scale is not declared."""
    task = np.zeros(len(ratings), int) if task is None else task
    wrong = np.zeros(ratings.shape, bool)
    for rows in (task == each for each in np.unique(task)):
        wrong[rows] = strays(ratings[rows])
        # A few honest ratings often have a gap, so there the other tasks must find one odd too.
        if wrong[rows].any() and rows.sum() < _SHOW_A_SCALE and not rows.all():
            wrong[rows] &= strays(ratings)[rows]
    problem = "is far from every other rating" + " of its task" * bool(task.any())
    remedy = 'If it means "no rating", name it with --missing. '
    remedy += "If it is a rating, declare the scale with --levels."
    refuse_cells(table, columns, wrong, problem, remedy)


def refuse_closing_average(table: Table, columns: Sequence[str], ratings: Floats) -> None:
    remedy = "Delete the row or, if it is a rating, declare the scale with --levels."
    problem = "looks like the average of the rows above"
    refuse_cells(table, columns, _closing_average(ratings), problem, remedy)


def _closing_average(ratings: Floats) -> Mask:
    """A last row that holds the mean of those above it, off the steps that they are on."""
    found = np.zeros(ratings.shape, bool)
    for column, rows in zip(found.T, ratings.T, strict=True):
        above = rows[:-1][~np.isnan(rows[:-1])]
        last = rows[-1]
        if len(above) >= 20 and not (above % 0.5).any() and last % 0.5 and np.ptp(above) > 1:
            column[-1] = abs(above.mean() - last) < 0.051
    return found


def _evident_scale(table: Table, columns: Sequence[str]) -> Scale | None:
    """The scale of ratings given in words; None where they are numbers."""
    parsed = [read_marks(table, name) for name in columns]
    in_words = sum(int(other.sum()) for _, other in parsed)
    if in_words <= sum(int(np.isfinite(numbers).sum()) for numbers, _ in parsed):
        return None
    cells = pl.concat([table.cells(name) for name in columns]).drop_nulls()
    counted = cells.alias("cell").value_counts().sort("count", "cell", descending=[False, True])
    commonest = {_label(cell): cell for cell in counted["cell"].tail(limits.LEVELS)}
    spelling = {key: cell for key, cell in commonest.items() if key not in _NO_RATING}
    if table.reading.skip_unreadable:
        spelling = {key: cell for key, cell in spelling.items() if not _is_a_sentence(key)}
        if to_numbers(pl.Series(list(spelling), dtype=pl.String)).count() > 1 or not spelling:
            return None
    count = Counter[str]()
    for cell, times in counted.tail(limits.LEVELS).iter_rows():
        count[_label(cell)] += times * (_label(cell) in spelling)
    for order in _EVIDENT_ORDERS:
        # A few other words, such as "excused", are then refused by their own rows.
        places = [order.index(word) for word in spelling if word in order]
        if sum(count[word] for word in spelling if word not in order) <= _STRAYS * count.total():
            unused = _NOT_ALWAYS_OFFERED - set(spelling)
            words = order[min(places) : max(places) + 1]
            return _named(
                [spelling.get(word) or _spelt(word) for word in words if word not in unused]
            )
    if scale := _numbered(list(spelling.values())):
        return scale if to_numbers(pl.Series(scale.names)).is_null().all() else None
    column, other = next((c, o) for c, (_, o) in zip(columns, parsed, strict=True) if o.any())
    if re.match(r"[\[{]", counted["cell"][-1]):
        inside = paths_in(table.frame[column])
        remedy = f"Name the rating inside it with dots. Its fields are: {listed(inside) or 'none'}."
        raise table.mistake(other, column, "is a list or an object, not a rating", remedy)
    if not any(letter.isalpha() for word in spelling for letter in word):
        raise table.not_a_number(other, column)
    found = listed(quoted(word, 40) for word in sorted(spelling.values()))
    remedy = f"Name the levels, lowest first, like --levels=poor,fair,good. The column has {found}."
    raise table.mistake(other, column, "is a word with no evident place on a scale", remedy)


def _label(cell: str) -> str:
    """Word processors turn the minus of A- into a dash."""
    return re.sub(r"(?<=^\w)[\u2013\u2212]$", "-", plain_label(cell))


def _spelt(word: str) -> str:
    return word.upper() if len(word) == 1 else word


def _is_a_sentence(label: str) -> bool:
    """Such as a judge's refusal."""
    is_level = _NUMBERED.match(label) or any(label in order for order in _EVIDENT_ORDERS)
    return len(label.split()) >= _WORDS_OF_A_SENTENCE and not is_level


def _named(names: Sequence[str]) -> Scale:
    scale = Scale.of_levels(np.arange(len(names), dtype=float), tuple(names))
    return replace(scale, by_place=True)


def _given_numbers(specs: Sequence[str]) -> Scale | None:
    """Levels declared as NAME=NUMBER."""
    matches = [match for spec in specs if (match := _GIVEN_NUMBER.fullmatch(spec))]
    levels = {float(match[2]): match[1] for match in matches}
    if len(levels) < len(specs):
        return None
    numbers = sorted(levels)
    return Scale.of_levels(numbers, tuple(levels[number] for number in numbers))


def _numbered(names: Sequence[str]) -> Scale | None:
    """Levels such as "1 - poor" take their own numbers, so an unused one leaves its gap."""
    matches = [_NUMBERED.match(name) for name in names]
    levels = sorted((float(match[1]), match.string) for match in matches if match)
    if len(levels) < len(names) or any(a == b for (a, _), (b, _) in pairwise(levels)):
        return None
    return Scale.of_levels([value for value, _ in levels], tuple(name for _, name in levels))
