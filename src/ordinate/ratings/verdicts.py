"""Which of two texts won, in the many ways that people and judges write it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from ordinate.arrays import Floats, Mask
from ordinate.errors import OrdinateError, quoted
from ordinate.progress import note
from ordinate.ratings.levels import declared_scale
from ordinate.ratings.marks import DASHES, refuse_unreadable
from ordinate.scale import A_WINS, B_WINS, TIE, Scale
from ordinate.tables.names import plain_label
from ordinate.tables.table import EMPTY_WORDS, Table

_USUAL = {
    **dict.fromkeys(["a", "1", "left", "first", "a>b", "a>>b", "b<a"], A_WINS),
    **dict.fromkeys(["b", "2", "right", "second", "b>a", "b>>a", "a<b"], B_WINS),
}
_TIE = re.compile(
    r"(tie|tied|draw|both|neither|equal|equally|same|no preference)( \w+){0,3}|a=b|about the same"
)
_NOUNS = "model|response|answer|output|option|assistant|text|system|candidate|completion|summary"
_BETTER = r" wins?|(?: is)?(?: much| far| slightly| somewhat| clearly| significantly)? better"
_SIDE = re.compile(rf"(?:(?:{_NOUNS}|argument|essay|reply|side) ?)?(.+?)(?:{_BETTER})?")
_NO_VERDICT = *EMPTY_WORDS, *DASHES
_MOSTLY = 0.8


@dataclass(frozen=True)
class Verdicts:
    """Reads a verdict as the first text's share of the win."""

    pair: tuple[str, ...] = ()
    """The two columns, where they are known."""
    levels: tuple[str, ...] = ()
    """From `--levels`: from the first text's win, by any tie, to the second's."""

    def read(self, table: Table, column: str) -> Floats:
        """NaN where there is none."""
        verdicts, unknown = self._in_words(table, column)
        named = self._by_name(table, column)
        if named is not None and not unknown.any() and (differs := abs(named - verdicts) > 0).any():
            problem = "could mean a side, or what that row has on the other side"
            remedy = 'Write the winner as "first" or "second".'
            raise table.mistake(differs, column, problem, remedy)
        if named is not None and unknown.any():
            verdicts = np.where(np.isnan(named) & (verdicts == TIE), TIE, named)
            unknown &= np.isnan(named)
        if unknown.any():
            self._refuse(table, column, unknown)
        return verdicts

    def predicted(self, table: Table, column: str) -> Floats:
        """A scorer's verdicts or, if it gives fractions, its chances that the first text wins."""
        numbers = table.numeric_cells(column)[0]
        if (numbers % 0.5 > 0).any():
            return _chances(table, column)
        verdicts = self.read(table, column)
        if np.isfinite(numbers).any():
            first = self.scale(table, [column]).names[-1]
            note(f"In {quoted(column)}, {quoted(first)} is read as a win for the first side.")
        return verdicts

    def chances(self, table: Table, column: str, beside: str) -> Floats:
        """A model's, for the side that it had first. The verdicts `beside` them show which."""
        chances = _chances(table, column)
        if table.find(beside):
            verdicts = self._in_words(table, beside)[0]
            if np.nansum((verdicts - TIE) * (chances - TIE)) < 0:
                return 1 - chances
        return chances

    def counted(self, verdicts: Floats) -> str:
        first, second = map(quoted, self.pair or ("A", "B"))
        for_a, for_b, ties = (f"{(verdicts == each).sum():,}" for each in (A_WINS, B_WINS, TIE))
        return f"{for_a} verdicts are for {first}, {for_b} for {second}, and {ties} are ties"

    def are_in(self, table: Table, column: str) -> bool:
        """Whether a column holds verdicts. Bare numbers may be anything, unless declared."""
        verdicts, unknown = self._in_words(table, column)
        is_word = np.isnan(table.numeric_cells(column)[0]) | bool(self.levels)
        known = ~np.isnan(verdicts)
        return bool((known & is_word).sum() > _MOSTLY * (known | unknown).sum())

    def scale(self, table: Table, columns: Sequence[str]) -> Scale:
        """With the commonest spelling of each verdict in some columns."""
        first, second = self.pair or ("a", "b")
        names = {B_WINS: second, TIE: "tie", A_WINS: first}
        for column in columns:
            counted = table.keys(column).drop_nulls().alias("cell").value_counts()
            for cell in counted.sort("count", "cell")["cell"]:
                if (verdict := self.of_word(cell)) in names:
                    names[verdict] = cell
        return Scale.of_levels(list(names), tuple(names.values()))

    def of_word(self, cell: str) -> float | None:
        """NaN for a word that stands for no verdict, and None for one that is unknown."""
        label = plain_label(cell)
        if label in self._own or label in _NO_VERDICT:
            return self._own.get(label, np.nan)
        words = " ".join(re.sub(r"[\[\]()*\"'_,:]|(?<=\w)-", " ", label).split())
        words = re.sub(r" ?([<=>]) ?", r"\1", words)
        if _TIE.fullmatch(words) or label == "[[c]]":
            return TIE
        match = _SIDE.fullmatch(words)
        return self._sides.get(match[1]) if match else None

    def is_of_both_sides(self, first: str, second: str) -> bool:
        """Whether two columns' names differ as the sides do, like score_a and score_b."""
        return [self.of_word(each) for each in _differences(first, second)] == [A_WINS, B_WINS]

    @cached_property
    def _own(self) -> dict[str, float]:
        middle = (len(self.levels) - 1) / 2
        declared = {w: TIE + float(np.sign(middle - at)) / 2 for at, w in enumerate(self.levels)}
        named = dict(zip(self.pair, (A_WINS, B_WINS), strict=False))
        return {plain_label(word): verdict for word, verdict in (named | declared).items()}

    @cached_property
    def _sides(self) -> dict[str, float]:
        """Beside answer_0 and answer_1, or a declared 0 and 1, a 1 is not the first of 1 and 2."""
        marks = _differences(*self.pair) if self.pair else []
        own = dict(zip(marks, (A_WINS, B_WINS), strict=False))
        has_digits = any(each.isdigit() for each in (*own, *self.levels))
        usual = {word: side for word, side in _USUAL.items() if not (has_digits and word.isdigit())}
        return usual | own

    def _in_words(self, table: Table, column: str) -> tuple[Floats, Mask]:
        """The verdicts, and the cells that hold something else."""
        cells = table.keys(column).set(table.cells(column).is_null(), None)
        known = {cell: self.of_word(cell) for cell in cells.drop_nulls().unique()}
        verdicts = cells.replace_strict(known, default=None, return_dtype=pl.Float64)
        return verdicts.to_numpy(), (verdicts.is_null() & cells.is_not_null()).to_numpy()

    def _by_name(self, table: Table, column: str) -> Floats | None:
        """Where most cells repeat the winner's own, such as the name of its system."""
        if not self.pair or not all(map(table.find, self.pair)):
            return None
        cells, *sides = (
            table.keys(c, nested=True).str.to_lowercase() for c in (column, *self.pair)
        )
        first, second = ((cells == each).fill_null(False).to_numpy() for each in sides)
        if (first | second).sum() <= cells.count() / 2:
            return None
        return np.where(first | second, TIE + (1.0 * first - second) / 2, np.nan)

    def _refuse(self, table: Table, column: str, unknown: Mask) -> None:
        remedy = (
            "Write a, b or tie. Or give --levels this column's words for the first side's win, "
            "for any tie and for the second's, like --levels=1,0,2."
        )
        error = table.mistake(unknown, column, "names no winner", remedy)
        is_code = unknown & ~np.isnan(table.numeric_cells(column)[0])
        if is_code.any():  # skipping the zeros of 0, 1 and 2 would misread the others
            raise table.mistake(is_code, column, "could stand for either side, or a tie", remedy)
        refuse_unreadable(table, column, unknown, error)


def _chances(table: Table, column: str) -> Floats:
    chances = table.numbers(column)
    if (outside := (chances < 0) | (chances > 1)).any():
        remedy = "Give the winner, the chance that the first text wins, or two scores as A,B."
        raise table.mistake(outside, column, "is no chance from 0 to 1", remedy)
    return chances


def declared_verdicts(spec: str) -> tuple[str, ...]:
    """Read `--levels` for pairs: `1,0,2`, or `-3..3`."""
    scale = declared_scale(spec)
    if "," in spec:
        return tuple(word.strip() for word in spec.split(","))
    return tuple(f"{level:g}" for level in scale.levels)


def refuse_verdicts(table: Table, columns: Sequence[str]) -> None:
    """Among ratings, a and b would be read as grades."""
    for column in columns:
        head = table.take(np.arange(min(len(table), 1000)))
        words = head.cells(column).drop_nulls().unique()
        is_graded = words.str.len_chars().max() == 1
        if not is_graded and Verdicts().are_in(head, column) and _has_both_sides(words):
            raise OrdinateError(
                f"{table.name}: {quoted(column)} says which of two texts won.\nName their columns "
                "with --pair=A,B. With no texts, give --metric=accuracy to check a judge, or "
                "--by=A,B to rank systems."
            )


def _has_both_sides(words: pl.Series) -> bool:
    return set(map(Verdicts().of_word, words)) >= {A_WINS, TIE, B_WINS} or (
        set(map(plain_label, words)) >= {"model_a", "model_b"}
    )


def _differences(first: str, second: str) -> list[str]:
    """What is left of two names without the words that they start and end with alike."""
    words = [re.findall(r"[^\W\d_]+|\d+", _split_camel_case(each)) for each in (first, second)]
    for end in (0, -1):
        while all(words) and words[0][end] == words[1][end]:
            del words[0][end], words[1][end]
    return [" ".join(each) for each in words]


def _split_camel_case(name: str) -> str:
    return plain_label(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
